"""Saving an estimator, and reading one back."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np

from topyro.io.atomic import replacing
from topyro.storage.archive import Archive, write_archive
from topyro.storage.decoding import Decoder
from topyro.storage.encoding import Encoder, is_built_in
from topyro.storage.problems import ModelFileError, require

_PROBED_DOCUMENTS = 4
_TOLERANCE = 1e-2  # wide enough for another backend's float32


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to `path`, which is replaced whole or not at all."""
    encoder = Encoder()
    content = {
        "model": encoder.encode(estimator, "model"),
        "own_part_output": encoder.encode(_own_part_output(estimator), "own_part_output"),
    }
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():
        raise FileExistsError(f"Cannot save a model as {path}, which is a folder or a device.")
    try:
        with replacing(target) as stream:
            write_archive(stream, content, encoder.arrays)
    except OSError as error:
        # Name the user's file, not the temporary one.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def read(
    path: str | os.PathLike[str], estimators: Mapping[str, type], parts: Mapping[str, Any]
) -> Any:
    """Rebuild one of `estimators` from `path`, with the user's own `parts` by their roles."""
    with Path(path).expanduser().open("rb") as stream:
        try:
            return _rebuild(Archive(stream), estimators, parts)
        except ModelFileError as error:
            raise ModelFileError(f"Cannot load {path}: {error}") from None
        # zipfile, json, NumPy and the constructors each have their own ways to refuse nonsense.
        except Exception as error:
            cause = str(error) if isinstance(error, ValueError) else repr(error)
            cause = "".join(c if c.isprintable() else " " for c in cause[:300]).rstrip(".")
            other = f", or was not fitted with this {' and '.join(parts)}" if parts else ""
            raise ModelFileError(f"Cannot load {path}: it is damaged{other}: {cause}.") from error


def _rebuild(archive: Archive, estimators: Mapping[str, type], parts: Mapping[str, Any]) -> Any:
    decoder = Decoder(archive, estimators, parts)
    estimator = decoder.decode(archive.manifest["model"])
    is_estimator = type(estimator) in estimators.values()
    require(is_estimator and estimator.__sklearn_is_fitted__(), "it holds no fitted model")
    if unused := parts.keys() - decoder.roles:
        raise ModelFileError(
            f"it was fitted with no {min(unused)} of your own, so leave out {min(unused)}=."
        )
    expected = decoder.decode(archive.manifest["own_part_output"])
    found = None if expected is None else _own_part_output(estimator)
    if found is not None and not np.allclose(found, expected, _TOLERANCE, _TOLERANCE):
        role = "head" if "head" in parts else "topic_transform"
        raise ModelFileError(
            f"this {role} gives other values than the one that the model was fitted with. "
            "Check its code and its options."
        )
    return estimator


def _own_part_output(estimator: Any) -> np.ndarray | None:
    """What a user's own head or fixed T gives, by which `read` tells it from a different one."""
    inner = getattr(estimator, "estimator_", estimator)
    model, fit = inner.model_, inner.result_
    own = {role for role, part in vars(model).items() if part is not None and not is_built_in(part)}
    if "topic_transform" in own and fit.transform is None:
        return model.assignment.initial_map.dense()
    if "head" not in own:
        return None
    powers = np.arange(_PROBED_DOCUMENTS, dtype=np.float32)[:, None] ** 2
    shares = np.linspace(0.1, 1, model.n_topics, dtype=np.float32) ** powers
    assignment = shares / shares.sum(axis=1, keepdims=True)
    return np.asarray(model.outcome(fit.head_params, jnp.asarray(assignment)))
