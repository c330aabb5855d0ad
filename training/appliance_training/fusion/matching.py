"""Nearest-neighbour identification: which pictures play which part, and how well they match."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from appliance.arrays import Floats
from appliance.domain.errors import ApplianceError

Distance: TypeAlias = Literal["euclidean", "cosine"]
Rows: TypeAlias = NDArray[np.intp]

TRAINING_PICTURES = 200


@dataclass(frozen=True)
class Trial:
    """The rows that are enrolled, and the rows that are matched against them."""

    gallery: Rows
    probes: Rows


@dataclass(frozen=True)
class Protocol:
    """Which pictures train an eigenspace, and the trials that judge it."""

    people: NDArray[Any]  # Who is in each row of the data.
    training: Rows  # The rows that make the eigenspace.
    trials: tuple[Trial, ...]

    @classmethod
    def alternating(cls, people: NDArray[Any], seed: int) -> "Protocol":
        """Every other picture of each person is enrolled, and matched with the rest; then the other way round."""
        rows, turn = np.arange(len(people)), turns(people)
        trials = tuple(filter(None, (enrolled_trial(people, rows[turn == n], rows[turn != n]) for n in (0, 1))))
        if not trials:
            raise ApplianceError("too few pictures: collect several pairs each of several people")
        return cls(people, training_rows(rows, np.random.default_rng(seed)), trials)

    @property
    def matched(self) -> Rows:
        """The rows in any trial, in order."""
        return np.unique(np.concatenate([part for one in self.trials for part in (one.gallery, one.probes)]))


def turns(people: NDArray[Any]) -> Rows:
    """0 and 1 by turns, over each person's pictures."""
    return np.argsort(np.argsort(people, kind="stable")) % 2


def enrolled_trial(people: NDArray[Any], gallery: Rows, probes: Rows) -> Trial | None:
    """Without the probes of people who are not in the gallery. None if that leaves nothing to decide."""
    probes = probes[np.isin(people[probes], people[gallery])]
    return Trial(gallery, probes) if probes.size and len(set(people[gallery])) > 1 else None


def training_rows(allowed: Rows, random: np.random.Generator) -> Rows:
    return np.sort(random.permutation(allowed)[:TRAINING_PICTURES])


class Matcher:
    """Judges many sets of features on one protocol. Features have a row for each of `protocol.matched`."""

    def __init__(self, protocol: Protocol, distance: Distance) -> None:
        self._cosine = distance == "cosine"
        self._trials = [
            (
                np.searchsorted(protocol.matched, trial.gallery),
                np.searchsorted(protocol.matched, trial.probes),
                protocol.people[trial.probes, None] == protocol.people[trial.gallery],
            )
            for trial in protocol.trials
        ]

    def margins(self, features: Floats) -> Floats:
        """For each probe, from -1 to 1. Above 0, its nearest neighbour is of the right person."""
        if self._cosine:  # Between unit vectors, the nearest has the largest cosine.
            features = features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-12)
        squares = np.einsum("ij,ij->i", features, features)
        own, other = [], []
        for gallery, probes, same in self._trials:
            apart = squares[probes, None] + squares[gallery] - 2 * features[probes] @ features[gallery].T
            own.append(np.where(same, apart, np.inf).min(axis=1))
            other.append(np.where(same, np.inf, apart).min(axis=1))
        near, rival = (np.sqrt(np.concatenate(part).clip(0), dtype=np.float64) for part in (own, other))
        return np.asarray((rival - near) / np.maximum(rival + near, 1e-12))


def rank1(features: Floats, protocol: Protocol, distance: Distance) -> float:
    """The share of probes whose nearest neighbour is right. Features have a row for each row of the data."""
    return float(np.mean(Matcher(protocol, distance).margins(features[protocol.matched]) > 0))
