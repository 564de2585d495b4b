"""`topyro fit`."""

import csv
import math
import warnings
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from topyro.cli import options
from topyro.cli.choosing import Choice
from topyro.cli.commands.topics import count_themes
from topyro.cli.files import check_output, groups_of, read_as
from topyro.cli.messages import progress, shows_bars
from topyro.cli.scores import (
    print_duplicates,
    print_held_out,
    print_no_signal,
    print_unknown_accuracy,
    score_held_out,
)
from topyro.cli.training import count_words, fit_rows, mention_encoder, open_encoder
from topyro.corpus.labels import match_labels
from topyro.estimators.codebook import checked_codebook
from topyro.exceptions import NoSignalWarning, UnknownAccuracyWarning
from topyro.inference.prediction_constrained.method import PredictionConstrained
from topyro.io import Documents, typed_columns
from topyro.io.cells import cell_text
from topyro.io.topic_files import read_codebook
from topyro.io.word_counts import read_list
from topyro.progress import shown, stage
from topyro.targets import KINDS
from topyro.text.phrases import PhraseTokeniser
from topyro.training.blocks import LAST_SHARE

# Shares of the work that is left, as on a long file.
_FOR_COUNTING, _FOR_BASELINE = 0.1, 0.4
_ON_WORDS = (
    "min_df",
    "max_df",
    "max_words",
    "max_phrases",
    "char_ngrams",
    "mask",
    "merge_spellings",
)


def _number_or_share(text: str) -> int | float:
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number of documents or a share.") from None


def _order(text: str) -> list[str]:
    order = [each.strip() for each in next(csv.reader([text], skipinitialspace=True), [])]
    if not all(order) or not 2 <= len(order) == len(set(order)):
        raise click.BadParameter(
            f"list two classes or more, once each, such as low,high; not {text!r}."
        )
    return order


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
    type=click.Choice(["logistic", "disc", "lda"]),
    default="logistic",
    show_default=True,
    help="LogisticLDA, DiscLDA, or plain LDA, which uses no labels.",
)
@click.option(
    "--target",
    type=click.Choice(list(KINDS)),
    help="What --label holds: one class, ordered classes, a number, or several tags.",
)
@click.option(
    "--order", metavar="CLASSES", type=_order, help="Lowest to highest, such as poor,fair,good."
)
@click.option(
    "--covariates", metavar="COLS", help="Columns that bear on a row's topics, such as party,day."
)
@click.option("--correlated", is_flag=True, help="Let topics go together, as stm does.")
@click.option(
    "--content",
    metavar="COL",
    help="For lda: a column by which a topic's words differ, such as party.",
)
@click.option(
    "--seed-words",
    metavar="FILE",
    type=options.PATH,
    help="A table of `name` and `words`, that anchor topics.",
)
@click.option(
    "--codebook",
    metavar="FILE",
    type=options.PATH,
    help="A table of `class` and `description`. With it, few rows or none need a label.",
)
@click.option(
    "--init",
    metavar="MODEL",
    type=options.PATH,
    help="An earlier model, whose topics keep their numbers and names.",
)
@click.option(
    "--topics", type=click.IntRange(1), help="The number of topics, for logistic and lda."
)
@click.option("--class-topics", type=click.IntRange(0), help="For disc: the topics of each class.")
@click.option(
    "--shared-topics", type=click.IntRange(0), help="For disc: the topics of all classes."
)
@options.group_option
@click.option("--balanced", is_flag=True, help="Let rare classes count as much as common ones.")
@click.option(
    "--held-out",
    "share",
    metavar="SHARE",
    type=click.FloatRange(0, 0.8),
    help="The share of rows that give the score and the findings: by default "
    f"{PredictionConstrained.estimation_share}, less of a large file, and none where few have a "
    "label. 0 gives no score.",
)
@click.option(
    "--stop-words",
    metavar="english|none|FILE",
    default="none",
    show_default=True,
    help="The words to leave out. A file has one on each line.",
)
@click.option(
    "--min-df",
    metavar="N",
    type=_number_or_share,
    help="Keep words found in at least this many documents, or this share of them. "
    "1 keeps those of a single document, such as names.",
)
@click.option("--max-df", metavar="N", type=_number_or_share, help="Likewise, at most.")
@click.option(
    "--max-words",
    type=click.IntRange(1),
    default=PhraseTokeniser.max_words,
    show_default=True,
    help="Keep this many words and phrases, the most frequent.",
)
@click.option(
    "--max-phrases", type=click.IntRange(0), help="Keep at most this many pairs of words; 0, none."
)
@click.option(
    "--char-ngrams",
    metavar="MIN MAX",
    type=(int, int),
    help="The character n-grams of scripts written without spaces; by default 1 2.",
)
@click.option(
    "--mask/--no-mask",
    default=True,
    help="Read e-mail addresses as [email] and long numbers as [number], as by default.",
)
@click.option(
    "--merge-spellings/--no-merge-spellings",
    default=True,
    help="Read letters such as the Turkish dotted and dotless i as one, as by default.",
)
@click.option("--jobs", type=click.IntRange(1, 1024), help="Threads; by default up to 8 cores.")
@options.seed_option
@options.quiet_option
def fit(
    data: Path,
    output: Path,
    group: str | None,
    share: float | None,
    stop_words: str,
    jobs: int | None,
    seed: int,
    **flags: Any,
) -> None:
    """Fit a model to DATA, print its held-out score, and save it.

    DATA is CSV, TSV, JSON Lines, Parquet, xlsx, a folder with one subfolder for each class,
    svmlight or LDA-C. The fit reads the held-out rows before it learns from them, and they give
    the score and the findings. Rows without a label help, the more so where few have one.

    \b
    Examples:
      topyro fit reviews.csv --text review --label verdict -o reviews.topyro
      topyro fit survey.xlsx --text 2,3 --label 1 --model disc -o survey.topyro
      topyro fit reviews.csv --text review --label stars --target ordinal -o stars.topyro
      topyro fit tickets.csv --text body --codebook classes.csv -o tickets.topyro
      topyro fit letters/ --topics 40 -o letters.topyro
      topyro fit ap.ldac --vocabulary words.txt --model lda -o ap.topyro
    """
    if math.isnan(share or 0):
        raise click.UsageError("--held-out takes a share from 0 to 0.5.")
    choice = Choice(**{field.name: flags.pop(field.name) for field in fields(Choice)})
    if group is not None and choice.model == "lda" and share == 0:
        raise click.UsageError("--group shapes splits, and --model lda --held-out 0 makes none.")
    settings = {name: flags.pop(name) for name in _ON_WORDS}
    tokeniser = PhraseTokeniser(stop_words=_stop_words(stop_words), **settings)
    inputs = (flags["label"], flags["vocabulary"], stop_words, choice.seed_words, choice.init)
    check_output(output, data, *inputs, choice.codebook)
    codebook = checked_codebook(read_codebook(choice.codebook)) if choice.codebook else None
    extra = {"--group": None if group is None else [group], "--covariates": choice.covariates}
    extra["--content"] = None if choice.content is None else [choice.content]
    (documents,) = read_as(data, None, choice.kind, choice.tag_separator, extra=extra, **flags)
    if (found := choice.for_labels(documents.labels or [])) != choice:
        choice, documents = found, found.kind.from_cells(documents, None, **options.notation())
    if share is None and choice.model == "lda":
        share = LAST_SHARE
    # With no score, a supervised fit still sets rows aside for its findings.
    estimator = choice.estimator().set_params(
        n_jobs=jobs, random_state=seed, estimation_share=share or "auto"
    )
    columns = {"groups": None if group is None else groups_of(documents)}
    columns["covariates"], usable = _covariates(documents), np.arange(len(documents))
    if (content := documents.extra.get("--content")) is not None:
        estimator.set_params(content=str(content.columns[0]))
        columns["covariates"] = _with_levels(columns["covariates"], content)
    if codebook is not None:
        labels = documents.labels or [None] * len(documents)
        # The labels' own spelling stays, so that predictions match the file.
        names = match_labels(codebook, set(labels) - {None})
        codebook = dict(zip(names, codebook.values(), strict=True))
        columns["targets"] = np.array(labels, dtype=object)
    elif choice.model != "lda":
        usable = choice.kind.check_column(documents.labels or [])
        columns["targets"] = np.array(documents.labels, dtype=object)

    encoder = open_encoder(options.encoder())
    # An encoder has a bar of its own, and its time says nothing of the fit's.
    with shown(shows_bars() and encoder is None):
        with stage("counting words", _FOR_COUNTING):
            rows = count_words(documents, tokeniser, encoder, **columns).take(usable)
        has_baseline = share != 0 and rows.targets is not None
        with stage(share=1 - _FOR_BASELINE * has_baseline), warnings.catch_warnings():
            # These are results, and go to stdout below.
            warnings.simplefilter("ignore", UnknownAccuracyWarning)
            warnings.simplefilter("ignore", NoSignalWarning)
            model = fit_rows(estimator, rows, codebook)
        with stage("fitting the baseline"):
            held_out = score_held_out(model, rows) if has_baseline else None
    if not print_unknown_accuracy(model) and share != 0:
        print_held_out(model, held_out)
    if held_out:
        model.held_out_ = held_out
    count_themes(model)
    print_duplicates(model)
    print_no_signal(model)
    model.columns_ = documents.columns
    model.save(output)
    known = (
        None if rows.targets is None else sum(each is not None for each in rows.targets.tolist())
    )
    mention_encoder(rows, known)
    progress(f"Saved the model as {output}")


def _covariates(documents: Documents) -> Any:
    if (cells := documents.extra.get("--covariates")) is None:
        return None
    label = documents.columns["label"]
    if label in cells or f"column_{label}" in cells:
        raise click.UsageError("--covariates holds --label's column, which new rows will lack.")
    return typed_columns(cells, **options.notation())


def _with_levels(covariates: pd.DataFrame | None, cells: pd.DataFrame) -> pd.DataFrame:
    """The cells stay text, as later commands read those of a factor."""
    levels = cells.map(lambda cell: cell_text(cell) or None)
    return levels if covariates is None else covariates.assign(**dict(levels.items()))


def _stop_words(choice: str) -> str | tuple[str, ...] | None:
    if choice in ("english", "none"):
        return None if choice == "none" else choice
    if not Path(choice).exists():
        raise click.UsageError(f"--stop-words takes english, none or a file, not {choice!r}.")
    return tuple(filter(None, read_list(Path(choice), None)))
