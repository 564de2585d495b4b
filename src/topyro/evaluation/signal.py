"""Whether the words of unseen documents predict their targets at all, or only their number does."""

from collections.abc import Callable, Sequence

import numpy as np

from topyro.evaluation.regression import LEVEL, Estimates, Noise, compare, regress
from topyro.inference.records import EstimationSample

# With fewer independent units, even a good model would often fail the test.
FEWEST_FOR_SIGNAL = 20
# A few confident errors can spoil the log loss of a model that is plainly right most of the time.
_BEYOND_DOUBT = 0.001
_N_SHUFFLES = 20
_N_SWEEPS = 4
# Length is worth a word once it explains this part of what the best topic or score does.
_COMPETING = 0.5


def chance_of_agreement(
    log_likelihood: Callable[[np.ndarray, np.ndarray], np.ndarray],
    logits: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
) -> float:
    """The one-sided p-value of "predictions suit their own targets no better than others' ".

    A test of the gain in log loss would be weaker: it also pays for every error of calibration.
    """
    if len(np.unique(clusters)) < FEWEST_FOR_SIGNAL or (targets == targets[0]).all():
        return np.nan
    rng, n = np.random.default_rng(0), len(targets)
    others = np.array([rng.permutation(n) for _ in range(_N_SHUFFLES)])
    mismatched = np.array([log_likelihood(logits, targets[rows]) for rows in others])
    # Taking out what is due to the prediction alone, and to the target, leaves how they agree.
    by_target = np.zeros(n)
    for _ in range(_N_SWEEPS):
        by_prediction = (mismatched - by_target[others]).mean(axis=0)
        by_target = np.bincount(others.ravel(), (mismatched - by_prediction).ravel()) / _N_SHUFFLES
    gains, one = log_likelihood(logits, targets) - by_prediction - by_target, np.ones((n, 1))
    test = regress(gains[:, None], one, one[:1], weights, clusters)
    half = test.p_value.item() / 2
    return half if test.estimate.item() > 0 else 1 - half


def beats_chance(p_value: float, loss: float, baseline_loss: float) -> bool:
    """Whether a model did better than one that reads no words."""
    return p_value < (LEVEL if loss < baseline_loss else _BEYOND_DOUBT)


def fails_to_predict(sample: EstimationSample | None) -> bool:
    """Whether the predictions for the documents set aside were tested, and did not beat chance."""
    if sample is None or np.isnan(sample.p_value):
        return False
    return not beats_chance(sample.p_value, sample.loss, sample.baseline_loss)


def no_signal(
    sample: EstimationSample | None, lines: Sequence[list[int]] | None = None
) -> str | None:
    """A message if neither the predictions nor any topic follow the targets that were set aside.

    `lines` are the topics that each test adds up. By default every topic stands alone.
    """
    if sample is None or (reason := lack_of_evidence(sample, lines)) is None:
        return None
    return f"There is no evidence that these texts predict the label. {reason}"


def lack_of_evidence(sample: EstimationSample, lines: Sequence[list[int]] | None) -> str | None:
    """What failed to show a link, and how large a one it could have missed. None if one showed."""
    if not fails_to_predict(sample):
        return None
    start = (
        f"On {len(sample.targets):,} documents that it had not seen, the model did no better, "
        "beyond chance, than a guess that reads no words"
    )
    found, unit = _differences(sample, lines)
    if not (tested := ~np.isnan(found.p_value)).any():
        return (
            f"{start}. They are too few to test a topic, so any difference could have been missed."
        )
    if 1 - (1 - found.p_value[tested].min()) ** tested.sum() < LEVEL:
        return None
    most = min((np.abs(found.estimate) + found.margin)[tested].max(), 1)
    return (
        f"{start}, and no topic differed clearly. A difference of up to {np.ceil(100 * most):.0f} "
        f"points in a topic's share{unit} could have been missed."
    )


def _differences(
    sample: EstimationSample, lines: Sequence[list[int]] | None
) -> tuple[Estimates, str]:
    """The distinct tests of `interpret.effects`, and words for their unit."""
    sums = np.eye(sample.proportions.shape[1])
    if lines is not None:
        sums = np.column_stack([sums[:, line].sum(axis=1) for line in lines])
    shares, noise = sample.proportions @ sums, None
    if (reading := sample.reading) is not None:
        noise = Noise(reading.lengths, np.diag(sums.T @ reading.token_covariance @ sums))
    given, n = (sample.weights, sample.clusters, noise), len(shares)
    # Tags are their own members. The members of numbers are only ranges, and those get a slope.
    if sample.targets.dtype.kind == "f" and not np.array_equal(sample.targets, sample.members):
        numbers = n**0.5 * _standardised(sample.targets.reshape(n, -1))
        design = np.column_stack([np.ones(n), numbers])
        if np.linalg.matrix_rank(design) < design.shape[1]:
            return Estimates(*np.full((4, 1, 1), np.nan)), ""
        found = regress(shares, design, np.eye(design.shape[1])[1:], *given)
        return found, ", for one standard deviation of the label,"
    sides = sample.members.T[: 1 if are_mirrored(sample.members) else None]
    tests = [compare(shares, inside, *given)[1] for inside in sides]
    return Estimates(*map(np.vstack, zip(*tests, strict=True))), ""


def are_mirrored(members: np.ndarray) -> bool:
    """Whether there are two classes, each of which is the other's rest."""
    return members.shape[1] == 2 and bool((members[:, 0] != members[:, 1]).all())


def length_signal(sample: EstimationSample | None) -> str | None:
    """A message if length alone predicts the targets that were set aside."""
    if sample is None or sample.reading is None:
        return None
    lengths = sample.reading.lengths
    return length_message(lengths, sample.logits, sample.members, sample.weights, sample.clusters)


def length_message(
    lengths: np.ndarray,
    predictors: np.ndarray,
    members: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
) -> str | None:
    """What to say if length tells the classes of `members` apart, nearly as `predictors` do."""
    logs = np.log(lengths, dtype=float)[:, None]
    explained = (_standardised(members).T @ _standardised(np.hstack([logs, predictors]))) ** 2
    if explained[:, 0].sum() <= _COMPETING * explained[:, 1:].max(axis=1).sum():
        return None
    inside = members[:, explained[:, 0].argmax()]
    means, test = compare(logs - logs.mean(), inside, weights, clusters)
    if not test.p_value.item() < _BEYOND_DOUBT / members.shape[1]:
        return None
    here, elsewhere = np.exp(means.ravel() + logs.mean())
    return (
        f"Length alone predicts the label: with one of its values a typical document has "
        f"{here:,.0f} terms, and otherwise {elsewhere:,.0f}. A score of prediction may come from "
        "that. Differences in topics do not, as they are measured in a way that length cannot move."
    )


def _standardised(columns: np.ndarray) -> np.ndarray:
    centred = columns - columns.mean(axis=0, dtype=float)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
