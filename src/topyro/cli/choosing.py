"""From the flags of `fit` to an estimator."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import click

from topyro.estimators.disc_lda import DiscLDA
from topyro.estimators.lda import LDA
from topyro.estimators.loading import load
from topyro.estimators.logistic_lda import LogisticLDA
from topyro.estimators.supervised_lda import SupervisedLDA
from topyro.exceptions import LabelWarning, warn
from topyro.io.topic_files import read_seeds
from topyro.models.parts.logistic_normal import LogisticNormal
from topyro.models.parts.proportions import DirichletRegression
from topyro.targets import KINDS, Classes, Target
from topyro.targets.base import Reading

_OF_THE_TARGET = ("balanced", "order", "tag_separator")
_OF_THE_TOPICS = ("covariates", "correlated", "seed_words")
_FOR_CLASSES = "For classes, give --target class."
_TAKES = {
    "logistic": ("topics", *_OF_THE_TOPICS, "codebook", "target", *_OF_THE_TARGET),
    "disc": ("class_topics", "shared_topics", *_OF_THE_TOPICS, "balanced", "codebook", "target"),
    "lda": ("topics", *_OF_THE_TOPICS, "content"),
}


@dataclass(frozen=True)
class Choice:
    """The flags that say which model to fit. It refuses those that do not go together."""

    model: str
    target: str | None
    order: list[str] | None
    tag_separator: str | None
    balanced: bool
    topics: int | None
    class_topics: int | None
    shared_topics: int | None
    covariates: str | None
    correlated: bool
    content: str | None
    seed_words: Path | None
    codebook: Path | None
    init: Path | None

    def __post_init__(self) -> None:
        given = [name for name, v in vars(self).items() if v is not None and v is not False]
        takes = _TAKES[self.model]
        for name in given:
            if name.endswith("topics") and name not in takes:
                wanted = " and ".join(_flag(each) for each in takes if each.endswith("topics"))
                raise click.UsageError(f"--model {self.model} takes {wanted}, not {_flag(name)}.")
            if name == "content" and name not in takes:
                raise click.UsageError("--content needs --model lda, whose topics no label shapes.")
            if name not in ("model", "init", *takes):
                cause = ": it needs classes or other labels" if self.model == "lda" else ""
                raise click.UsageError(f"--model {self.model} cannot use {_flag(name)}{cause}.")
            if name in _OF_THE_TARGET and name not in self.kind.flags:
                raise click.UsageError(f"--target {self._target} cannot use {_flag(name)}.")
        if self.model == "disc" and self.kind is not Classes:
            raise click.UsageError(f"--target {self.target} needs --model logistic, the default.")
        if self.codebook and not issubclass(self.kind, Classes):
            raise click.UsageError(f"--target {self._target} cannot use --codebook.")
        if self.class_topics == self.shared_topics == 0:
            raise click.UsageError("--class-topics and --shared-topics cannot both be 0.")

    @property
    def _target(self) -> str:
        return self.target or (
            "ordinal" if self.order else "tags" if self.tag_separator else "class"
        )

    @property
    def kind(self) -> type[Target]:
        """That of --target, or the one that --order or --tag-separator implies."""
        return KINDS[self._target]

    def for_labels(self, labels: list[Any]) -> Self:
        """With the kind that the labels are, where no flag names one and they cannot be classes."""
        if self.target or self.order or self.tag_separator or self.codebook or self.model == "lda":
            return self
        sizes = Counter(filter(None, labels))
        for name, kind in KINDS.items():
            if (likeness := kind.likeness(sizes)) is None:
                continue
            seems, advice, reading = likeness
            if reading is Reading.THIS_KIND and (self.model == "disc" or self.balanced):
                advice = f"Give --target {name}, without --model disc and --balanced."
            elif reading is Reading.THIS_KIND:
                outcome = f"so they are read as by --target {name}"
                warn(f"The labels {seems}, {outcome}. {_FOR_CLASSES}", LabelWarning)
                return replace(self, target=name)
            if reading is not Reading.CLASSES:
                raise ValueError(f"The labels {seems}. {advice} {_FOR_CLASSES}")
            start = f"The labels are read as unordered classes, but {seems}."
            warn(f"{start} {advice} --target class hides this.", LabelWarning)
        return self

    def estimator(self) -> Any:
        """The unfitted model. It reads the files of --seed-words and --init."""
        regression = None if self.covariates is None else DirichletRegression()
        params = {
            "class_weight": "balanced" if self.balanced else None,
            **self.kind.arguments(self.order),
            "prevalence": LogisticNormal() if self.correlated else regression,
            "seed_words": self.seed_words and read_seeds(self.seed_words),
            "init": self.init and load(self.init),
        }
        supervised = LogisticLDA if self.kind.has_classes else SupervisedLDA
        make = {"logistic": supervised, "disc": DiscLDA, "lda": LDA}[self.model]
        sizes = [getattr(self, name) for name in _TAKES[self.model] if name.endswith("topics")]
        return make(
            *("auto" if size is None else size for size in sizes),
            **{name: value for name, value in params.items() if value is not None},
        )


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
