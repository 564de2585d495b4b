"""The classes of topyro's warnings, by which users and topyro itself filter them."""

import inspect
import os
import warnings
from contextvars import ContextVar
from pathlib import Path

from sklearn import exceptions

on_command_line = ContextVar("on_command_line", default=False)

# scikit-learn wraps `transform` and `fit`, so its frames are not the user's either.
_LIBRARIES = tuple(f"{Path(file).parent}{os.sep}" for file in (__file__, exceptions.__file__))


class TopyroWarning(UserWarning):
    """The base of every warning that topyro gives."""


class ConvergenceWarning(TopyroWarning, exceptions.ConvergenceWarning):
    """A fit did not converge, or its chains did not mix. It is scikit-learn's warning too."""


class NoSignalWarning(TopyroWarning):
    """The documents that were set aside give no evidence that the texts predict the target."""


class UnknownAccuracyWarning(TopyroWarning):
    """The model learnt from guessed labels, and no real ones were left to score it on."""


class LengthWarning(TopyroWarning):
    """The length of the documents alone predicts the target, or may have made a finding."""


class FewGroupsWarning(TopyroWarning):
    """A score or a finding rests on few independent groups of documents."""


class LeakageWarning(TopyroWarning):
    """The model was, or may have been, fitted on documents that are treated as new."""


class LeftOutWarning(TopyroWarning):
    """Some documents have no part in a result, such as those with no label or no known word."""


class LabelWarning(TopyroWarning):
    """Labels do not look like classes, or are not those of the model."""


class ProgramWarning(TopyroWarning):
    """A program of your own gives the target a likelihood that prediction will not follow."""


class CovariateWarning(TopyroWarning):
    """Covariates are missing or unknown, and an average stands in for them."""


class VocabularyWarning(TopyroWarning):
    """Words are lost, or cannot match, because of how texts are cut or the vocabulary chosen."""


class PrivacyWarning(TopyroWarning):
    """A file holds details that may identify the person behind one document."""


class DataFileWarning(TopyroWarning):
    """A file was read, but part of it was skipped or looks like a slip."""


def warn(message: str | Warning, category: type[Warning] = TopyroWarning) -> None:
    """Warn at the user's own line, however deep the call. A `Warning` keeps its own class."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def spelled(python: str, cli: str) -> str:
    """Part of a message as its reader would type it: `spelled("min_df", "--min-df")`."""
    return cli if on_command_line.get() else python


def target_name() -> str:
    """What a message calls the targets that were given."""
    return spelled("y", "--label")
