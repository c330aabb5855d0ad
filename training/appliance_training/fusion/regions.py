"""A genetic search that carries over to other people: few genes, a sound start, and a fitness that is hard to overfit.

Each band and each region of the face has two genes. One moves its share of the visible picture, and one its gain. A
coefficient takes the sum of its band's genes and its region's.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from appliance.arrays import Floats
from appliance_training.fusion.genetic import Population, Settings, fittest
from appliance_training.fusion.matching import Protocol

MOST_INDIVIDUALS = 30  # Plenty for a few dozen genes.
STEP = 0.5  # The deviation of a mutation, in log-odds of a share and in the logarithm of a gain.
MUTATION = 0.2
REACH = 0.25  # How far beyond either parent a child's gene may lie, as a share of the gap between them.
FOLDS = 3
STARTS = np.linspace(-3, 3, 13)  # Constant blends, as log-odds of the visible share.


@dataclass(frozen=True)
class Layout:
    """The band and the region of each coefficient, as numbers from 0."""

    bands: NDArray[np.intp]
    regions: NDArray[np.intp]

    @classmethod
    def of_ranks(cls, length: int) -> "Layout":
        """For features in order of variance, which have no place: the first few apart, then ever wider bands."""
        bands = np.unique(np.floor(2 * np.log2(np.arange(length) + 1)), return_inverse=True)[1]
        return cls(bands, np.zeros(length, np.intp))

    @property
    def band_count(self) -> int:
        return int(self.bands.max()) + 1

    @property
    def length(self) -> int:
        """Of an individual: the genes of the shares, then those of the gains."""
        return 2 * (self.band_count + int(self.regions.max()) + 1)

    def expanded(self, genes: Floats) -> tuple[Floats, Floats]:
        """Each coefficient's visible share, and its gain. The largest gain is 1."""
        shares, gains = (half[self.bands] + half[self.band_count + self.regions] for half in np.split(genes, 2))
        return expit(shares), np.exp(gains - gains.max())


class Separation:
    """How far owners' cosines lie above strangers', in deviations: the mean over folds of people, less its spread.

    Accuracy moves in steps, and soon reaches 100% on the people who are searched on. This goes on telling masks apart.
    """

    def __init__(self, protocol: Protocol) -> None:
        person = np.unique(protocol.people[protocol.matched], return_inverse=True)[1]
        self._trials, genuine, claimants = [], [], []
        for trial in protocol.trials:
            gallery, probes = (np.searchsorted(protocol.matched, rows) for rows in (trial.gallery, trial.probes))
            gallery = gallery[np.argsort(person[gallery], kind="stable")]
            owners, starts = np.unique(person[gallery], return_index=True)
            self._trials.append((np.ix_(probes, gallery), starts))
            genuine.append((person[probes, None] == owners).ravel())
            claimants.append(np.repeat(person[probes], len(owners)))
        own, fold = np.concatenate(genuine), np.concatenate(claimants) % FOLDS
        self._folds = [(own & (fold == each), ~own & (fold == each)) for each in np.unique(fold)]

    def __call__(self, features: Floats) -> float:
        """`features` has a row for each of `protocol.matched`."""
        features = features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-12)
        cosines = features @ features.T
        scores = np.concatenate(
            [np.maximum.reduceat(cosines[at], starts, axis=1).ravel() for at, starts in self._trials]
        )
        apart = [
            (scores[own].mean() - scores[others].mean()) / (np.hypot(scores[own].std(), scores[others].std()) + 1e-6)
            for own, others in self._folds
        ]
        return float(np.mean(apart) - np.std(apart))


@dataclass(frozen=True)
class RegionSearch:
    """Searches the genes of a layout, from the best constant blend onwards."""

    visible: Floats  # The coefficients of each matched picture.
    other: Floats
    layout: Layout
    separation: Separation
    settings: Settings
    seed: int

    def fitness(self, individuals: Floats) -> Floats:
        mixes = (self.layout.expanded(genes) for genes in individuals.astype(np.float32))
        return np.array([self.separation(self.visible * (g * s) + self.other * (g * (1 - s))) for s, g in mixes])

    def advance(self, population: Population | None) -> Population:
        """The next generation, or the first. Its randomness depends only on the seed and its number."""
        shape = size, _ = min(self.settings.population, MOST_INDIVIDUALS), self.layout.length
        random = np.random.default_rng([self.seed, len(population.history) if population else 0])
        if population is None:
            constants = np.outer(STARTS, np.arange(self.layout.length) < self.layout.band_count)
            start = constants[self.fitness(constants).argmax()]
            genes = np.vstack([start, start + random.normal(0, STEP, shape)[1:]])
            return fittest(genes, self.fitness(genes), size, np.empty((0, 2)))
        mothers, fathers = (random.permutation(population.genes) for _ in range(2))
        children = mothers + random.uniform(-REACH, 1 + REACH, shape) * (fathers - mothers)
        children += random.normal(0, STEP, shape) * (random.random(shape) < MUTATION)
        fitness = np.concatenate([population.fitness, self.fitness(children)])
        return fittest(np.vstack([population.genes, children]), fitness, size, population.history)
