"""The paper's genetic search. A gene is the share taken from the visible picture: 1, 0, or a weight."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from appliance.arrays import Floats

PERFECT = 1.0  # A fitness that nothing can beat.


@dataclass(frozen=True)
class Settings:
    """The size and the rates of a genetic search."""

    population: int = 100
    generations: int = 100
    crossover: float = 0.96  # For each pair of parents.
    mutation: float = 0.02  # For each gene.


PAPER = Settings()
QUICK = Settings(population=24, generations=16)


@dataclass(frozen=True)
class Population:
    """The whole state of a search."""

    genes: Floats  # A row for each individual, the fittest first.
    fitness: Floats
    history: Floats  # The best and the mean fitness, at the start and after each generation.

    @property
    def generation(self) -> int:
        return len(self.history) - 1


@dataclass(frozen=True)
class Search:
    """A genetic search for the fittest mask."""

    fitness: Callable[[Floats], Floats]  # Of a row of genes for each individual.
    length: int
    settings: Settings
    weighted: bool
    seed: int

    def advance(self, population: Population | None) -> Population:
        """The next generation, or the first. Its randomness depends only on the seed and its number."""
        size = self.settings.population
        if population is None:
            random = np.random.default_rng([self.seed, 0])
            ones = random.integers(self.length + 1, size=(size, 1))
            genes = random.permuted(np.arange(self.length) < ones, axis=1).astype(np.float32)
            return fittest(genes, self.fitness(genes), size, np.empty((0, 2)))
        children = self._offspring(population.genes, np.random.default_rng([self.seed, len(population.history)]))
        # Parents come first, so a child must be strictly better to displace one.
        fitness = np.concatenate([population.fitness, self.fitness(children)])
        return fittest(np.vstack([population.genes, children]), fitness, size, population.history)

    def _offspring(self, parents: Floats, random: np.random.Generator) -> Floats:
        couples = (len(parents) + 1) // 2
        mothers, fathers = parents[np.resize(random.permutation(len(parents)), (2, couples))]
        draws = random.random(mothers.shape, np.float32)
        crossed = random.random((couples, 1)) < self.settings.crossover
        swapped = (draws if self.weighted else draws.round()) * crossed * (fathers - mothers)
        children = np.vstack([mothers + swapped, fathers - swapped])[: len(parents)]
        mutants = random.random(children.shape, np.float32) if self.weighted else 1 - children
        return np.where(random.random(children.shape) < self.settings.mutation, mutants, children)


def fittest(genes: Floats, fitness: Floats, size: int, history: Floats) -> Population:
    """The best `size` of these individuals, as the next generation. Of equals, the first stays."""
    best = np.argsort(-fitness, kind="stable")[:size]
    return Population(genes[best], fitness[best], np.vstack([history, (fitness.max(), fitness[best].mean())]))
