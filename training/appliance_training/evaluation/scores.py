"""Every claim's score, as a CSV file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from appliance.files import whole_file
from appliance.tables import csv_lines
from appliance_training.evaluation.measure import Evaluation

HEADER = ("bundle", "experts", "claimant", "picture", "light", "glasses", "owner", "enrolled_from", "genuine", "score")


def write_scores(path: Path, evaluations: Sequence[Evaluation]) -> None:
    with whole_file(path) as file:
        file.writelines(line.encode(errors="backslashreplace") for line in csv_lines(_rows(evaluations)))


def _rows(evaluations: Sequence[Evaluation]) -> Iterator[Sequence[object]]:
    yield HEADER
    for evaluation in evaluations:
        about = [
            (each.person, str(each.path), each.condition.light, "yes" if each.condition.glasses else "no")
            for each in evaluation.described
        ]
        for system in evaluation.systems:
            made = system.claims
            for probe, shot, own, score in zip(made.probe, made.shot, made.genuine, system.scores, strict=True):
                yield evaluation.bundle, system.name, *about[probe], *about[shot][:2], int(own), round(float(score), 5)
