"""`topyro fit`."""

import math
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import click
import numpy as np

from topyro.cli import options
from topyro.cli.files import check_output
from topyro.cli.holding_out import (
    DEFAULT_SHARE,
    groups_of,
    print_copies,
    print_score,
    print_verdict,
)
from topyro.cli.messages import progress
from topyro.cli.training import count_words, fit_counts
from topyro.estimators.disc_lda import DiscLDA
from topyro.estimators.lda import LDA
from topyro.estimators.logistic_lda import LogisticLDA
from topyro.estimators.text import TextModel
from topyro.inference.estimation.verdict import VERDICT
from topyro.io import Documents, read_documents
from topyro.io.problems import listed, quoted
from topyro.io.word_counts import read_list
from topyro.text.tokeniser import Tokeniser

# With more classes than this, most of them of one row, the labels are identifiers or texts.
_MOST_RARE_CLASSES = 500
_FEWEST_TO_LEARN_FROM = 3


def _number_or_share(text: str) -> int | float:
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a number of documents or a share.") from None


@click.command(short_help="Fit a model, score it and save it.")
@options.data_argument
@options.reader_options
@click.option(
    "--vocabulary", type=options.PATH, help="For svmlight and LDA-C: one word on each line."
)
@click.option(
    "-o", "--output", metavar="MODEL", type=options.PATH, required=True, help="The file to write."
)
@click.option(
    "--model",
    "kind",
    type=click.Choice(["logistic", "disc", "lda"]),
    default="logistic",
    show_default=True,
    help="LogisticLDA, DiscLDA, or plain LDA, which uses no labels.",
)
@click.option(
    "--topics", type=click.IntRange(1), help="The number of topics, for logistic and lda."
)
@click.option("--class-topics", type=click.IntRange(0), help="For disc: the topics of each class.")
@click.option(
    "--shared-topics", type=click.IntRange(0), help="For disc: the topics of all classes."
)
@click.option(
    "--group", metavar="COL", help="A column, such as the author. No split parts a group."
)
@click.option("--balanced", is_flag=True, help="Let rare classes count as much as common ones.")
@click.option(
    "--held-out",
    "share",
    metavar="SHARE",
    type=click.FloatRange(0, 0.5),
    default=DEFAULT_SHARE,
    show_default=True,
    help="The share of rows to score on. 0 gives no score, in about half the time.",
)
@click.option(
    "--stop-words",
    metavar="english|none|FILE",
    default="english",
    show_default=True,
    help="The words to leave out. A file has one on each line.",
)
@click.option(
    "--min-df",
    metavar="N",
    type=_number_or_share,
    help="Keep words found in at least this many documents, or this share of them.",
)
@click.option("--max-df", metavar="N", type=_number_or_share, help="Likewise, at most.")
@click.option(
    "--max-words",
    type=click.IntRange(1),
    default=Tokeniser.max_words,
    show_default=True,
    help="Keep this many words, the most frequent.",
)
@click.option(
    "--char-ngrams",
    metavar="MIN MAX",
    type=(int, int),
    help="Cut scripts written without spaces into character n-grams, such as 1 2.",
)
@click.option("--jobs", type=click.IntRange(1, 1024), help="Threads; by default up to 8 cores.")
@options.seed_option
@options.quiet_option
def fit(
    data: Path,
    output: Path,
    kind: str,
    group: str | None,
    balanced: bool,
    share: float,
    stop_words: str,
    jobs: int | None,
    seed: int,
    **flags: Any,
) -> None:
    """Fit a model to DATA, print its held-out score, and save it.

    DATA is CSV, TSV, JSON Lines, Parquet, xlsx, a folder with one subfolder for each class,
    svmlight or LDA-C. The score comes from a first fit without the held-out rows. The saved model
    is then fitted on all rows. A row without a label helps to learn the topics.

    \b
    Examples:
      topyro fit reviews.csv --text review --label verdict -o reviews.topyro
      topyro fit survey.xlsx --text 2,3 --label 1 --model disc -o survey.topyro
      topyro fit letters/ --topics 40 -o letters.topyro
      topyro fit ap.ldac --vocabulary words.txt --model lda -o ap.topyro
    """
    if math.isnan(share):
        raise click.UsageError("--held-out takes a share from 0 to 0.5.")
    if group is not None and kind == "lda" and not share:
        raise click.UsageError("--group shapes splits, and --model lda --held-out 0 makes none.")
    sizes = {name: flags.pop(name) for name in ("topics", "class_topics", "shared_topics")}
    estimator = _estimator(kind, balanced, **sizes).set_params(n_jobs=jobs, random_state=seed)
    settings = {name: flags.pop(name) for name in ("min_df", "max_df", "max_words", "char_ngrams")}
    tokeniser = Tokeniser(stop_words=_stop_words(stop_words), **settings)
    check_output(output, data, flags["label"], flags["vocabulary"], stop_words)
    documents = read_documents(data, keep=None if group is None else [group], **flags)
    groups = None if group is None else groups_of(documents)
    labels = None if kind == "lda" else _checked_labels(documents, data)

    counts, vocabulary = count_words(documents, tokeniser)
    held_out = print_score(estimator, counts, labels, share, seed, groups) if share else None
    with warnings.catch_warnings():
        # The verdict is a result, and goes to stdout below.
        warnings.filterwarnings("ignore", VERDICT)
        model = fit_counts(estimator, counts, labels, vocabulary, groups)
    print_copies(model)
    print_verdict(model)
    if documents.texts is not None:
        model = TextModel.from_fitted(model, tokeniser)
    model.columns_ = documents.columns
    if held_out is not None:
        model.held_out_ = held_out
    model.save(output)
    progress(f"Saved the model as {output}")


def _estimator(kind: str, balanced: bool, **sizes: int | None) -> Any:
    takes = ("class_topics", "shared_topics") if kind == "disc" else ("topics",)
    flags = {name: "--" + name.replace("_", "-") for name in sizes}
    for name, size in sizes.items():
        if size is not None and name not in takes:
            wanted = " and ".join(flags[name] for name in takes)
            raise click.UsageError(f"--model {kind} takes {wanted}, not {flags[name]}.")
    chosen: list[Any] = ["auto" if sizes[name] is None else sizes[name] for name in takes]
    if chosen == [0, 0]:
        raise click.UsageError("--class-topics and --shared-topics cannot both be 0.")
    if kind == "lda":
        if balanced:
            raise click.UsageError("--balanced needs classes, and --model lda uses none.")
        return LDA(*chosen)
    classifier = DiscLDA if kind == "disc" else LogisticLDA
    return classifier(*chosen, class_weight="balanced" if balanced else None)


def _stop_words(choice: str) -> str | tuple[str, ...] | None:
    if choice in ("english", "none"):
        return None if choice == "none" else choice
    if not Path(choice).exists():
        raise click.UsageError(f"--stop-words takes english, none or a file, not {choice!r}.")
    return tuple(filter(None, read_list(Path(choice), None)))


def _checked_labels(documents: Documents, data: Path) -> np.ndarray:
    sizes = Counter(label for label in documents.labels or [] if label is not None)
    if len(sizes) < 2:
        found = f"only one class, {min(sizes)!r:.60}," if sizes else "no labels,"
        raise ValueError(
            f"{data} gives {found} and a classifier needs two classes or more. Give --label the "
            "labels (a folder needs a subfolder for each class), or use --model lda."
        )
    n_rare = sum(size == 1 for size in sizes.values())
    if n_rare > len(sizes) / 2:
        doubt = (
            f"{n_rare:,} of the {len(sizes):,} classes have only one document. "
            "Check that --label gives the classes, and not an identifier or a measurement."
        )
        if n_rare > _MOST_RARE_CLASSES:
            raise ValueError(doubt)
        warnings.warn(doubt, stacklevel=2)
    if tiny := [f"{quoted(name)} ({n})" for name, n in sizes.items() if n < _FEWEST_TO_LEARN_FROM]:
        warnings.warn(
            f"Too few documents to learn a class from: {listed(tiny)}. "
            "Check the spelling, label more documents, or merge classes.",
            stacklevel=2,
        )
    if n_unlabelled := len(documents) - sizes.total():
        warnings.warn(
            f"{n_unlabelled:,} of {len(documents):,} documents have no label, "
            "and count as unlabelled documents.",
            stacklevel=2,
        )
    return np.array(documents.labels, dtype=object)
