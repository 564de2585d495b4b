"""Saving an estimator, and reading one back."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np

from topyro.inference.results import Fit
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
    recorded = decoder.decode(archive.manifest["own_part_output"])
    for role, expected in recorded.items():
        found = _PROBES[role](*_model_and_fit(estimator))
        alike = np.shape(found) == expected.shape
        if not alike or not np.allclose(found, expected, _TOLERANCE, _TOLERANCE, equal_nan=True):
            raise ModelFileError(
                f"this {role} gives other values than the one that the model was fitted with. "
                "Check its code and its options."
            )
    return estimator


def _own_part_output(estimator: Any) -> dict[str, np.ndarray]:
    """What each part of the user's own gives, by which `read` tells it from a different one."""
    model, fit = _model_and_fit(estimator)
    parts = {role: getattr(model, role, None) for role in _PROBES}
    own = [role for role, part in parts.items() if part is not None and not is_built_in(part)]
    return {role: _PROBES[role](model, fit) for role in own}


def _model_and_fit(estimator: Any) -> tuple[Any, Fit]:
    inner = getattr(estimator, "estimator_", estimator)
    return inner.model_, inner.result_


def _probe_head(model: Any, fit: Fit) -> np.ndarray:
    powers = np.arange(_PROBED_DOCUMENTS, dtype=np.float32)[:, None] ** 2
    shares = np.linspace(0.1, 1, model.n_topics, dtype=np.float32) ** powers
    assignment = shares / shares.sum(axis=1, keepdims=True)
    return np.asarray(model.outcome(fit.head_params, jnp.asarray(assignment)))


def _probe_response(model: Any, fit: Fit) -> np.ndarray:
    scores = _probe_head(model, fit)
    found = [model.outcome.response.log_probabilities(scores)]
    with suppress(NotImplementedError):  # a distribution need not have a mean
        found.append(model.outcome.means(fit.head_params, scores))
    return np.concatenate(found, axis=None)


def _probe_prevalence(model: Any, fit: Fit) -> np.ndarray:
    covariates = np.cos(np.arange(_PROBED_DOCUMENTS * model.n_covariates, dtype=np.float32))
    inputs = {"covariates": covariates.reshape(_PROBED_DOCUMENTS, model.n_covariates)}
    prior = model.proportions.prior(fit.params.proportions)
    return len(prior) * prior.mean(np.zeros((_PROBED_DOCUMENTS, len(prior))), inputs)


def _probe_transform(model: Any, fit: Fit) -> np.ndarray:
    return np.asarray(model.assignment.topic_map(fit.params.assignment).dense())


# The head comes before the response, whose probe runs it, so that the right one is blamed.
_PROBES = {
    "head": _probe_head,
    "response": _probe_response,
    "prevalence": _probe_prevalence,
    "topic_transform": _probe_transform,
}
