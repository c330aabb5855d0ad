"""Error rates, as shares, over genuine and impostor scores. Higher is more alike; the threshold accepts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from appliance.arrays import Floats
from appliance.domain.errors import ApplianceError


@dataclass(frozen=True)
class Rates:
    """False accepts and false rejects at one threshold."""

    far: float
    frr: float

    @property
    def hter(self) -> float:
        return (self.far + self.frr) / 2


@dataclass(frozen=True)
class Det:
    """The rates at every threshold that gives different ones, from accepting all to accepting none."""

    thresholds: Floats
    far: Floats
    frr: Floats


@dataclass(frozen=True)
class Interval:
    """The bounds of a confidence interval."""

    low: float
    high: float


def far(impostor: Floats, threshold: float) -> float:
    return float(np.mean(_checked(impostor, "impostor") >= threshold))


def frr(genuine: Floats, threshold: float) -> float:
    return float(np.mean(_checked(genuine, "genuine") < threshold))


def rates(genuine: Floats, impostor: Floats, threshold: float) -> Rates:
    return Rates(far(impostor, threshold), frr(genuine, threshold))


def hter(genuine: Floats, impostor: Floats, threshold: float) -> float:
    return rates(genuine, impostor, threshold).hter


def det(genuine: Floats, impostor: Floats) -> Det:
    genuine, impostor = np.sort(_checked(genuine, "genuine")), np.sort(_checked(impostor, "impostor"))
    scores = np.union1d(genuine, impostor)
    thresholds = np.append(scores, np.nextafter(scores[-1], np.inf))
    accepted = len(impostor) - np.searchsorted(impostor, thresholds)
    return Det(thresholds, accepted / len(impostor), np.searchsorted(genuine, thresholds) / len(genuine))


def equal_error_threshold(genuine: Floats, impostor: Floats) -> float:
    """Where FAR and FRR are closest, halfway between two scores."""
    curve = det(genuine, impostor)
    best = np.lexsort((curve.far + curve.frr, np.abs(curve.far - curve.frr)))[0]
    below, above = curve.thresholds[max(best - 1, 0)], curve.thresholds[best]
    middle = (below + above) / 2
    return float(middle if middle > below else above)


def interval(
    measure: Callable[[Floats, Floats], float],
    genuine: Floats,
    impostor: Floats,
    genuine_people: NDArray[Any],
    impostor_people: NDArray[Any],
    *,
    confidence: float = 0.95,
    resamples: int = 500,
    seed: int = 0,
) -> Interval:
    """A percentile interval of `measure(genuine, impostor)`, from drawing people with replacement.

    Give a person for each score, or for impostor scores a row of both people: such a score then counts
    once for each pairing of their draws. Where no error was seen the interval is empty, and bounds nothing.
    """
    genuine, impostor = _checked(genuine, "genuine"), _checked(impostor, "impostor")
    names, who = np.unique(np.concatenate([genuine_people, np.ravel(impostor_people)]), return_inverse=True)
    owners, rivals = who[: len(genuine)], who[len(genuine) :].reshape(len(impostor), -1)
    random = np.random.default_rng(seed)
    values: list[float] = []
    while len(values) < resamples:
        draws = np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))
        drawn = np.repeat(genuine, draws[owners]), np.repeat(impostor, draws[rivals].prod(axis=1))
        if all(map(len, drawn)):
            values.append(measure(*drawn))
    low, high = np.quantile(values, [(1 - confidence) / 2, (1 + confidence) / 2])
    return Interval(float(low), float(high))


def _checked(scores: Floats, kind: str) -> Floats:
    scores = np.asarray(scores, np.float64).ravel()
    if not scores.size:
        raise ApplianceError(f"there are no {kind} scores: collect several pictures each of several people")
    if not np.isfinite(scores).all():
        raise ApplianceError(f"some {kind} scores are not finite numbers")
    return scores


def equal_error(genuine: Floats, impostor: Floats) -> float:
    return hter(genuine, impostor, equal_error_threshold(genuine, impostor))


def share_interval(wrong: NDArray[np.bool_], claimant: NDArray[Any], owner: NDArray[Any], seed: int = 0) -> Interval:
    """As `interval`, for the share of errors at a fixed threshold, and quick on millions of claims.

    People are given as numbers.
    """
    count = max(claimant.max(), owner.max()) + 1
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), 500).astype(float)

    def drawn(weights: Floats) -> Floats:
        table = coo_array((weights, (claimant, owner)), (count, count)).tocsr()
        own = table.diagonal()
        return np.asarray(((draws @ table - draws * own) * draws).sum(axis=1) + draws @ own)

    errors, claims = drawn(wrong.astype(float)), drawn(np.ones(len(wrong)))
    return Interval(*np.quantile(errors[claims > 0] / claims[claims > 0], [0.025, 0.975]).tolist())
