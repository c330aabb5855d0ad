import subprocess
import sys

import numpy as np
import pytest

from appliance.capture.photos import read_samples
from appliance.domain.errors import ApplianceError
from appliance_training.datasets import standins, yale
from appliance_training.datasets.reading import read_dataset
from appliance_training.fusion import genetic
from support.workstation import lines, run


def summary(*words):
    return lines(*words)[-1]


def test_help_loads_nothing_heavy():
    code = "import sys, appliance_training.cli; print({'numpy', 'sklearn', 'pydantic', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("command", ["simulate", "reproduce", "reproduce synthesis", "reproduce fusion"])
def test_help_has_an_example(command):
    assert f"Example: appliance {command}" in run(*command.split(), "--help")


def test_fusing_synthesised_scores_meets_its_targets(yale_people):
    hter = summary("reproduce", "synthesis", yale_people(slice(14, None)), "--splits", 3)["hter"]
    assert hter["average"] <= 0.74 * hter["visible"]
    assert hter["svm"] <= 0.5 * hter["visible"]


def test_a_stand_in_on_disk_gives_the_same_tables_and_says_that_it_is_simulated(yale_people, tmp_path):
    source = yale_people(slice(8))
    assert summary("simulate", "nir", source, tmp_path)["people"] == 8
    text = run("reproduce", "synthesis", tmp_path, "--splits", 1)
    assert text == run("reproduce", "synthesis", source, "--splits", 1)
    assert "(5.14)" in text and "infrared side is simulated" in text
    with pytest.raises(ApplianceError, match="has no thermal pictures: collect"):
        run("reproduce", "fusion", tmp_path)
    with pytest.raises(ApplianceError, match="is not empty"):
        run("simulate", "thermal", source, tmp_path)


def test_the_fusion_table_is_printed_beside_the_papers(yale_people, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(genetic, "QUICK", genetic.Settings(population=4, generations=1))
    monkeypatch.setattr("appliance_training.fusion.method.CONSTANTS", np.float32([0.3, 0.7]))
    command = ("reproduce", "fusion", yale_people(slice(6)), "--quick", "--jobs", 1)
    last, text = summary(*command, "--only", "table"), run(*command)
    assert last["simulated"] and "infrared side is simulated" in text
    (means,) = (line for line in text.splitlines() if line.startswith("mean"))
    for method, paper in {"visible": 73.4, "thermal": 28.1, "wavelet": 89.2, "eigenspace": 84.0}.items():
        assert f"{last['rank1'][method]:.1f} ({paper:g})" in means
    assert f"{last['rank1']['constant']:.1f}" in means and "The best constant for wavelet" in text
    assert not list(tmp_path.rglob("*.npz"))


@pytest.mark.parametrize("experiment", ["synthesis", "fusion"])
def test_too_few_people_says_how_many_to_collect(yale_people, experiment):
    with pytest.raises(ApplianceError, match=r"too few people, 2: collect .* at least [68]"):
        run("reproduce", experiment, yale_people(slice(2)))


def test_a_person_without_frontal_light_is_skipped(yale_people, tmp_path):
    source = yale_people(slice(1))
    (source / "dim").mkdir()
    (source / "dim/A+050E+00.jpg").symlink_to(source / "p01/A+050E+00.jpg")
    run("simulate", "thermal", source, tmp_path / "out", status=1)
    dataset = read_dataset(tmp_path / "out")
    assert dataset.simulated and {sample.person for sample in dataset.samples} == {"p01"}
    assert read_samples(dataset.samples[0].paths["thermal"]).max() > 255


def test_the_seed_decides_the_stand_in(yale_people, tmp_path):
    source, made = yale_people(slice(1)), []
    for name, seed in zip("abc", (0, 0, 1), strict=True):
        run("simulate", "thermal", source, tmp_path / name, "--seed", seed)
        made.append(read_dataset(tmp_path / name).samples[0].paths["thermal"].read_bytes())
    assert made[0] == made[1] != made[2]


def test_a_damaged_source_leaves_nothing_behind(yale_people, tmp_path):
    source = yale_people(slice(1))
    (source / "p99").mkdir()
    (source / "p99/A+000E+00.jpg").touch()
    with pytest.raises(ApplianceError, match="the file is empty"):
        run("simulate", "nir", source, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_no_thermal_source_serves_two_conditions(yale_people, tmp_path, monkeypatch):
    source = yale_people(slice(1))
    monkeypatch.setattr(standins, "as_thermal", lambda picture, glasses, random: picture)
    samples = standins.simulate("thermal", source, tmp_path).dataset.samples
    uses = {(sample.paths["thermal"].read_bytes(), sample.condition) for sample in samples}
    near_frontal = np.sum([lit.angle <= 13 for lit in yale.lit_pictures(source)["p01"]])
    assert len(uses) == len({picture for picture, _ in uses}) == near_frontal
