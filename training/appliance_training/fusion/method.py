"""What the two fusions share: a mask over both spectra's coefficients, found by the genetic search."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from threadpoolctl import ThreadpoolController

from appliance.arrays import Floats, Pixels
from appliance_training.affine import Affine
from appliance_training.fusion.genetic import PAPER, PERFECT, Population, Search, Settings
from appliance_training.fusion.matching import Distance, Matcher, Protocol

COMPONENTS = 100

_libraries = cache(ThreadpoolController)  # Finding them is slow.


@dataclass(frozen=True)
class Variant:
    """Optional changes to the search. The paper's future work. With all of it off, the search is the paper's own."""

    weights: bool = False  # Real-valued genes.
    limits: bool = False  # Fitness falls where a band takes too much from one spectrum.
    margin: bool = False  # Between equally accurate masks, the one with wider margins wins.

    def __str__(self) -> str:
        return "+".join(name for name, used in vars(self).items() if used) or "paper"


@dataclass(frozen=True)
class Limit:
    """The least and the most that a band of genes should take from the visible picture, on average."""

    band: slice
    least: float
    most: float

    def excess(self, genes: Floats) -> float:
        if not genes[self.band].size:  # A small data set has few eigenfaces.
            return 0
        share = float(genes[self.band].mean())
        return max(self.least - share, share - self.most, 0)


@dataclass(frozen=True)
class Mixer:
    """From masks to each one's features of the matched rows, by a shorter way than `transform`."""

    length: int
    features: Callable[[Floats], Iterator[Floats]]


class Fusion(BaseEstimator, ABC):  # type: ignore[misc]
    """The base of both fusion methods.

    Takes pairs: samples by two spectra (visible, thermal) by 64 by 48.

    Once fitted: `mask_`, the share of each coefficient that is visible, and `history_`, the best and mean
    fitness of each generation.
    """

    name: str
    limits: tuple[Limit, ...]

    def __init__(
        self,
        settings: Settings = PAPER,
        variant: Variant = Variant(),
        distance: Distance = "euclidean",
        components: int = COMPONENTS,
        seed: int = 0,
    ) -> None:
        self.settings = settings
        self.variant = variant
        self.distance = distance
        self.components = components
        self.seed = seed

    def fit(self, pairs: Pixels, protocol: Protocol) -> Self:
        return self.adopt(pairs, protocol, self.evolve(pairs, protocol, None, self.settings.generations))

    def evolve(self, pairs: Pixels, protocol: Protocol, state: Population | None, steps: int) -> Population:
        """Take the search up to `steps` generations further."""
        # On one thread, sums are taken in one order, so that every worker gives the same result.
        with _libraries().limit(limits=1, user_api="blas"):
            search = self.search(pairs, protocol)
            state = state or search.advance(None)
            for _ in range(steps):
                if not self.finished(state):
                    state = search.advance(state)
        return state

    def finished(self, state: Population) -> bool:
        """Nothing displaces a perfect mask, so stopping at one gives the full search's answer."""
        unbeatable = not self.variant.margin and state.fitness[0] >= PERFECT
        return bool(unbeatable or state.generation >= self.settings.generations)

    def search(self, pairs: Pixels, protocol: Protocol) -> Search:
        mixer, matcher = self.mixer(pairs, protocol), Matcher(protocol, self.distance)

        def judge(genes: Floats, features: Floats) -> float:
            margins = matcher.margins(features)
            value = float(np.mean(margins > 0))
            if self.variant.margin:  # Scaled so that it can never outweigh one more probe that is right.
                value += float(margins.mean()) / (2 * len(margins))
            return value - sum(limit.excess(genes) for limit in self.limits if self.variant.limits)

        def fitness(masks: Floats) -> Floats:
            return np.array(list(map(judge, masks, mixer.features(masks))))

        return Search(fitness, mixer.length, self.settings, self.variant.weights, self.seed)

    def adopt(self, pairs: Pixels, protocol: Protocol, state: Population) -> Self:
        """Become the fusion that a search has found."""
        self.mask_: Floats = state.genes[0].astype(np.float64)
        self.history_: Floats = state.history
        self._fit_eigenfaces(pairs[protocol.training])
        return self

    def _mixed(self, visible: Floats, thermal: Floats) -> Floats:
        return self.mask_ * visible + (1 - self.mask_) * thermal

    @abstractmethod
    def _fit_eigenfaces(self, pairs: Pixels) -> None: ...

    @abstractmethod
    def mixer(self, pairs: Pixels, protocol: Protocol) -> Mixer: ...

    @abstractmethod
    def transform(self, pairs: Pixels) -> Floats:
        """Feature vectors, step by step as in the paper."""

    @abstractmethod
    def pictures(self, pairs: Pixels) -> Floats:
        """The fused pictures."""

    @abstractmethod
    def folded(self) -> Affine:
        """`transform` as one map, from the visible pixels followed by the thermal ones."""
