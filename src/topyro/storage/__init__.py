"""Saved models: arrays and JSON in one file, from which no code is run."""

from topyro.storage.migrations import FORMAT_VERSION
from topyro.storage.model_file import read, save
from topyro.storage.problems import ModelFileError

__all__ = ["FORMAT_VERSION", "ModelFileError", "read", "save"]
