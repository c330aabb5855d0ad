"""What the two fusions share: a mask over both spectra's coefficients, found by the genetic search."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from threadpoolctl import ThreadpoolController

from appliance.arrays import Floats, Pixels
from appliance_training.affine import Affine
from appliance_training.fusion.genetic import PAPER, PERFECT, Population, Search, Settings
from appliance_training.fusion.matching import Distance, Matcher, Protocol
from appliance_training.fusion.regions import Layout, RegionSearch, Separation

COMPONENTS = 100
CONSTANTS = np.arange(21, dtype=np.float32) / 20

_libraries = cache(ThreadpoolController)  # Finding them is slow.


@dataclass(frozen=True)
class Variant:
    """Optional changes to the search. With all of them off, the search is the paper's own."""

    weights: bool = False  # Real-valued genes.
    limits: bool = False  # Fitness falls where a band takes too much from one spectrum.
    margin: bool = False  # Between equally accurate masks, the one with wider margins wins.
    regions: bool = False  # The search of `regions.py` in its place, to which the other three do not apply.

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


class Fusion(TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """The base of the fusion methods.

    Takes pairs: samples by two spectra (visible, thermal) by 64 by 48.

    Once fitted: `mask_`, the share of each coefficient that is visible; `gains_`, by which each is then multiplied;
    and `history_`, the best and mean fitness of each generation.
    """

    name: str
    limits: tuple[Limit, ...]
    centred = True  # Whether the mean face is taken from the features.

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

    def fit(self, pairs: Pixels, y: Protocol | ArrayLike) -> Self:
        """`y` is a protocol, or else who is in each pair. Alternate pairs of each person are then enrolled."""
        protocol = y if isinstance(y, Protocol) else Protocol.alternating(np.asarray(y), self.seed)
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
        unbeatable = not (self.variant.margin or self.variant.regions) and state.fitness[0] >= PERFECT
        return bool(unbeatable or state.generation >= self.settings.generations)

    def search(self, pairs: Pixels, protocol: Protocol) -> Search | RegionSearch:
        if self.variant.regions:
            visible, other = (
                (side - side.mean(axis=0) * self.centred).astype(np.float32)
                for side in self.coefficients(pairs, protocol)
            )
            layout = self.layout(visible.shape[1])
            return RegionSearch(visible, other, layout, Separation(protocol), self.settings, self.seed)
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
        genes = state.genes[0].astype(np.float64)
        self.mask_: Floats = genes
        self.gains_: Floats = np.ones(len(genes))
        if self.variant.regions:
            self.mask_, self.gains_ = self.layout(self._length(pairs, protocol)).expanded(genes)
        self.history_: Floats = state.history
        self._fit_eigenfaces(pairs[protocol.training])
        return self

    def blend(self, pairs: Pixels, protocol: Protocol, share: float | None = None) -> Self:
        """Become a constant blend, with no search: of this visible share, or the most accurate on the protocol."""
        self.set_params(variant=Variant(weights=True))
        mixer, matcher = self.mixer(pairs, protocol), Matcher(protocol, self.distance)
        masks = np.outer(CONSTANTS if share is None else share, np.ones(mixer.length, np.float32))
        merits = [(np.mean(each > 0), each.mean()) for each in map(matcher.margins, mixer.features(masks))]
        best = masks[[merits.index(max(merits))]]
        return self.adopt(pairs, protocol, Population(best, np.zeros(1), np.empty((0, 2))))

    @property
    def weights(self) -> tuple[Floats, Floats]:
        """What each visible coefficient is multiplied by, and what each of the other spectrum's is."""
        return self.gains_ * self.mask_, self.gains_ * (1 - self.mask_)

    def mixer(self, pairs: Pixels, protocol: Protocol) -> Mixer:
        visible, other = (side.astype(np.float32) for side in self.coefficients(pairs, protocol))
        return Mixer(visible.shape[1], lambda masks: (mask * visible + (1 - mask) * other for mask in masks))

    def layout(self, length: int) -> Layout:
        return Layout.of_ranks(length)

    def _length(self, pairs: Pixels, protocol: Protocol) -> int:
        return int(self.coefficients(pairs, protocol)[0].shape[1])

    def _mixed(self, visible: Floats, other: Floats) -> Floats:
        return self.gains_ * (self.mask_ * visible + (1 - self.mask_) * other)

    @abstractmethod
    def _fit_eigenfaces(self, pairs: Pixels) -> None: ...

    @abstractmethod
    def coefficients(self, pairs: Pixels, protocol: Protocol) -> tuple[Floats, Floats]:
        """What the mask chooses between: each spectrum's, with a row for each of `protocol.matched`."""

    @abstractmethod
    def transform(self, pairs: Pixels) -> Floats:
        """Feature vectors, step by step as in the paper."""

    @abstractmethod
    def folded(self) -> Affine:
        """`transform` as one map, from the visible pixels followed by the thermal ones."""
