"""`topyro demo`."""

from pathlib import Path

import click
from sklearn.naive_bayes import MultinomialNB

from topyro import datasets
from topyro.cli import options
from topyro.cli.commands.topics import print_topics
from topyro.cli.files import check_output
from topyro.cli.holding_out import (
    DEFAULT_SHARE,
    linked_rows,
    print_duplicates,
    print_measures,
    stratified_split,
)
from topyro.cli.messages import printable, progress
from topyro.cli.training import count_words, fit_rows
from topyro.estimators.logistic_lda import LogisticLDA
from topyro.interpret.evaluation import evaluate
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
    from topyro.interpret import topic_table, write_report

    check_output(output)
    progress("Collecting SciPy's docstrings, labelled by subpackage")
    corpus = datasets.load_scipy_docstrings()
    documents = Documents(corpus.names, corpus.texts)
    rows = count_words(documents, PhraseTokeniser(), targets=corpus.labels)
    split = stratified_split(corpus.labels, DEFAULT_SHARE, seed, linked_rows(rows.counts))
    train, test = map(rows.take, split)
    model = fit_rows(LogisticLDA(random_state=seed), train)
    held_out = evaluate(model, train.content, train.targets, test.content, test.targets)
    bayes = MultinomialNB().fit(train.counts, train.targets).score(test.counts, test.targets)
    print_measures(held_out)
    click.echo(f"  naive Bayes: {bayes:.3f}")
    print_duplicates(model)
    click.echo("\nEach class's topics: number, share of the tokens, and words")
    print_topics(model, topic_table(model, _WORDS_ON_A_LINE))

    title = "What sets SciPy's subpackages apart"
    write_report(
        model,
        corpus.texts,
        corpus.labels,
        output,
        held_out=held_out,
        title=title,
        sources=corpus.names,
    )
    click.echo(f"\nThe report is in {printable(output)}")
