"""`topyro demo`."""

from pathlib import Path

import click
import numpy as np
from sklearn.naive_bayes import MultinomialNB

from topyro import datasets, interpret
from topyro.cli import options
from topyro.cli.commands.topics import print_topics
from topyro.cli.files import check_output
from topyro.cli.messages import printable, progress
from topyro.cli.scores import print_duplicates, print_held_out, score_held_out
from topyro.cli.training import Rows, count_words, fit_rows
from topyro.estimators.logistic_lda import LogisticLDA
from topyro.evaluation.baselines import Training
from topyro.inference.records import EstimationSample
from topyro.io import Documents
from topyro.text.phrases import PhraseTokeniser

_WORDS_ON_A_LINE = 8


@click.command(short_help="Try topyro on SciPy's docstrings.")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=options.PATH,
    default="topyro-demo.html",
    show_default=True,
    help="The report to write.",
)
@options.seed_option
@options.quiet_option
def demo(output: Path, seed: int) -> None:
    """Learn which SciPy subpackage a docstring is from, and write a report.

    The documents come from the installed SciPy, so nothing is downloaded.

    \b
    Example:
      topyro demo -o demo.html
    """
    check_output(output)
    progress("Collecting SciPy's docstrings, labelled by subpackage")
    corpus = datasets.load_scipy_docstrings()
    documents = Documents(corpus.names, corpus.texts)
    rows = count_words(documents, PhraseTokeniser(), targets=corpus.labels)
    model = fit_rows(LogisticLDA(random_state=seed), rows)
    model.held_out_ = score_held_out(model, rows)
    print_held_out(model, model.held_out_)
    click.echo(f"  naive Bayes: {_naive_bayes(rows, model.estimator_.result_.sample):.3f}")
    print_duplicates(model)
    click.echo("\nEach class's topics: number, share of the tokens, and words")
    print_topics(model, interpret.topic_table(model, _WORDS_ON_A_LINE))

    title = "What sets SciPy's subpackages apart"
    interpret.write_report(
        model, corpus.texts, corpus.labels, output, title=title, sources=corpus.names
    )
    click.echo(f"\nThe report is in {printable(output)}")


def _naive_bayes(rows: Rows, sample: EstimationSample) -> float:
    """Its accuracy on the evidence, having learnt from the same documents as the model."""
    later = np.asarray(sample.rows)
    first = np.setdiff1d(np.arange(len(rows)), later)
    training = Training(rows.counts[first], rows.targets[first], rows.counts[later], sample.blocks)
    (predicted,) = training.predictions(
        lambda X, y, new: [MultinomialNB().fit(X, y).predict(new)], rows.targets[later]
    )
    return float(np.mean(predicted == rows.targets[later]))
