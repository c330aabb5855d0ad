"""Many searches at once: over cores or a Dask cluster, saved as they go, with the same results either way."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import joblib
import numpy as np
from sklearn.base import clone

from appliance.arrays import Pixels
from appliance.domain.errors import ApplianceError
from appliance.files import cache_folder, write_whole
from appliance_training.fusion.genetic import Population
from appliance_training.fusion.matching import Protocol
from appliance_training.fusion.method import Fusion
from appliance_training.progress import Progress, silent

STINT = 10  # Generations between saves.
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Job:
    """One method to fit on one protocol."""

    method: Fusion
    protocol: Protocol


def default_checkpoints() -> Path:
    return cache_folder() / "searches"


@dataclass(frozen=True)
class Runner:
    """Fits many jobs, on this machine or on a cluster, with checkpoints."""

    workers: int = 1  # Processes on this machine; -1 for one on each core.
    scheduler: str | None = None  # A Dask scheduler's address, used in their place.
    checkpoints: Path = field(default_factory=default_checkpoints)
    progress: Progress = silent
    _kept: list[list[Path]] = field(default_factory=list, repr=False)  # A list for each open `keeping_checkpoints`.

    @contextmanager
    def keeping_checkpoints(self) -> Iterator[None]:
        """Removes finished searches' files only when the block succeeds, so that work of several calls resumes too."""
        self._kept.append([])
        try:
            yield
        finally:
            paths = self._kept.pop()
        self._discard(paths)

    def _discard(self, paths: list[Path]) -> None:
        if self._kept:
            self._kept[-1] += paths
        else:
            for path in paths:
                path.unlink(missing_ok=True)

    def fit(self, pairs: Pixels, jobs: Sequence[Job]) -> Iterator[Fusion]:
        """Yields a fitted copy of each job's method, in order. The same call resumes an interrupted one."""
        data = joblib.hash(pairs)
        paths = [self.checkpoints / f"{joblib.hash((data, _identity(job)))}.npz" for job in jobs]
        states = {index: state for index, path in enumerate(paths) if (state := _load(path))}

        def unfinished() -> list[int]:
            return [n for n, job in enumerate(jobs) if n not in states or not job.method.finished(states[n])]

        def report() -> None:
            steps = [job.method.settings.generations for job in jobs]
            left = sum(steps[n] - (states[n].generation if n in states else 0) for n in unfinished())
            self.progress("Searching", sum(steps) - left, sum(steps))

        with self._backend(pairs), joblib.Parallel(return_as="generator", batch_size=1) as parallel:
            report()
            while waiting := unfinished():
                stints = [joblib.delayed(_stint)(jobs[n], pairs, states.get(n)) for n in waiting]
                for index, state in zip(waiting, parallel(stints), strict=True):
                    states[index] = state
                    _save(paths[index], state)
                    report()
        for index, job in enumerate(jobs):
            fitted = clone(job.method).adopt(pairs, job.protocol, states[index])
            if index == len(jobs) - 1:  # Not sooner: the caller may be interrupted while it uses the others.
                self._discard(paths)
            yield fitted

    @contextmanager
    def _backend(self, pairs: Pixels) -> Iterator[None]:
        with ExitStack() as stack:
            if self.scheduler is None:
                stack.enter_context(joblib.parallel_config("loky", n_jobs=self.workers))
            else:
                try:
                    from distributed import Client

                    stack.enter_context(Client(self.scheduler, timeout=CONNECT_SECONDS))  # type: ignore[no-untyped-call]
                except ImportError as error:
                    raise ApplianceError("--scheduler needs Dask: install the `cluster` extra") from error
                except (OSError, ValueError) as error:
                    raise ApplianceError(f"--scheduler {self.scheduler}: no Dask scheduler answers") from error
                try:
                    stack.enter_context(joblib.parallel_config("dask", n_jobs=-1, scatter=[pairs]))
                except TimeoutError as error:
                    raise ApplianceError(f"--scheduler {self.scheduler}: the cluster has no worker") from error
            yield


def _stint(job: Job, pairs: Pixels, state: Population | None) -> Population:
    return job.method.evolve(pairs, job.protocol, state, STINT)


def _identity(job: Job) -> tuple[object, ...]:
    return job.method.name, repr(job.method.get_params()), job.protocol


def _load(path: Path) -> Population | None:
    try:
        with np.load(path) as saved:
            return Population(**saved)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None  # The search is seeded: starting again gives what was lost.


def _save(path: Path, state: Population) -> None:
    packed = io.BytesIO()
    np.savez_compressed(packed, **vars(state))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, packed.getvalue())
    except OSError as error:
        raise ApplianceError(f"{path.parent}: cannot save the search: {error.strerror}") from error
