"""The shipped bundle's accuracy on people it never saw, and the command that rebuilds it."""

from itertools import permutations

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from appliance.capture.photos import photos_in, read_photo
from appliance.domain.errors import ApplianceError
from appliance.recognition import scoring
from appliance.recognition.bundle import Bundle, builtin_path
from appliance.recognition.experts import Experts, View
from appliance.vision.cascade import Cascade
from appliance.vision.finder import FaceFinder
from appliance_training.builtin.build import CROWD, build_builtin, lookalike_scores
from appliance_training.cli.shipped import builtin


def claims(bundle, takes):
    """Whether each take passes against each other one, for takes keyed by person, session and name."""
    finder, experts = FaceFinder(Cascade(bundle.network(bundle.design.detector.graph))), Experts(bundle)
    (matcher,) = bundle.design.matchers
    threshold = scoring.claim_threshold(matcher, None)
    shots = {
        key: [
            experts.describe({"visible": View(found.image, found.face.landmarks)})
            for path in paths
            if (found := finder.in_frame(read_photo(path), 48))
        ]
        for key, paths in takes.items()
    }
    true, false = [], []
    for enrolled, shown in permutations(shots, 2):
        template = scoring.template(shots[enrolled][:6])
        passed = np.cumsum([scoring.likeness(matcher, template, shot) >= threshold for shot in shots[shown]])
        accepted = any(count >= 3 and count > seen / 2 for seen, count in enumerate(passed, 1))
        if enrolled[0] != shown[0]:
            false.append(accepted)
        elif enrolled[1] == shown[1]:
            true.append(accepted)
    return np.mean(true), np.mean(false)


def halves(orl):
    return {(name, "", first): paths[first::2] for name, paths in orl.items() for first in (0, 1)}


def linked(folder, people):
    folder.mkdir()
    for person in people:
        (folder / person.name).symlink_to(person)
    return folder


@pytest.fixture(scope="module")
def shipped():
    return Bundle.open(builtin_path())


def test_the_shipped_bundle_is_small_and_needs_a_credential(shipped):
    (matcher,) = shipped.design.matchers
    assert shipped.path.stat().st_size <= 5_000_000
    assert shipped.design.simulated
    assert matcher.experts == ("eigenface", "synthesis")
    assert scoring.face_alone_threshold(matcher, 1e-3, 1) is None


def test_the_sample_people_are_told_apart(shipped, orl):
    true, false = claims(shipped, halves(orl))
    assert true >= 0.8
    assert false == 0


def test_people_at_one_webcam_are_told_apart(shipped, data):
    takes = {
        (take.parent.name, take.name.split("-")[0], take.name): photos_in(take)
        for take in sorted(data.glob("nuaa/live/*/*"))
    }
    true, false = claims(shipped, takes)
    assert true >= 0.8
    assert false <= 0.03


@pytest.mark.parametrize(("count", "crowds"), [(CROWD, 1), (2 * CROWD - 1, 1), (2 * CROWD, 2)])
def test_lookalikes_are_the_best_strangers_and_never_oneself(count, crowds):
    people = np.arange(count) // 2
    same = np.equal.outer(people, people)
    scores = np.where(same, 2, np.random.default_rng(0).random(same.shape))
    best = lookalike_scores(scores, same).reshape(crowds, count)
    assert np.array_equal(best.max(axis=0), (scores % 2).max(axis=1))


def test_the_command_trains_a_working_bundle_without_the_sample_people(data, models, orl, tmp_path):
    london = linked(tmp_path / "london", sorted(data.glob("london/p*"))[:15])
    few = linked(tmp_path / "orl", [data / "orl/s1", data / "orl/s2"])
    (few / "s5").mkdir()
    (few / "s5/1.png").write_text("A held-out person's photos must not even be read.")
    lfw = linked(tmp_path / "lfw", sorted(data.glob("lfw/*/"))[:600])
    out = tmp_path / "small.bundle"
    app = typer.Typer()
    app.command()(builtin)
    options = {"london": london, "orl": few, "lfw": lfw, "from": models, "out": out}
    CliRunner().invoke(app, [f"--{key}={value}" for key, value in options.items()], catch_exceptions=False)
    true, false = claims(Bundle.open(out), halves(orl))
    assert true >= 0.5
    assert false <= 0.03


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"london": "absent"}, "absent: expected a folder of photos for each"),
        ({"orl": "orl/s1"}, "s1: expected a folder of photos for each"),
        ({"lfw": "london"}, "london: expected 400 photos or more"),
    ],
)
def test_a_wrong_folder_is_refused_before_training(data, models, tmp_path, wrong, cause):
    paths = {name: data / name for name in ("london", "orl", "lfw")} | {"out": tmp_path / "new.bundle"}
    with pytest.raises(ApplianceError, match=cause):
        build_builtin(models=models, **paths | {key: data / name for key, name in wrong.items()})
