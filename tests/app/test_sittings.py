"""Enrolling at the camera from afar. The camera is a recording of a real face."""

import time

import pytest

from appliance.app.enrolment.command import Enrol
from appliance.app.enrolment.sitting import APPROVAL_SECONDS, WATCH_SECONDS, CameraSittings
from appliance.domain.actor import Actor
from appliance.domain.errors import Conflict, NotFound
from support.sites import PATIENCE, staged

TERMS = Enrol(name="Ada", consent="signed form", cards=["7"])


class Desk:
    def __init__(self, office):
        self.office, self.now = office, 0.0
        self.sittings = CameraSittings(lambda: self.now)

    def __call__(self, act, *arguments, operator="first"):
        with self.office.client(Actor.owner(operator)) as client:
            return getattr(self.sittings, act)(client, *arguments)

    def ended(self, sitting):
        deadline = time.monotonic() + PATIENCE
        while (view := self("watch", sitting.id)).stage == "capturing" and time.monotonic() < deadline:
            time.sleep(0.02)
        return view


@pytest.fixture
def desk(office, tmp_path):
    office.configure(f'[camera]\nsource = "{staged(office.faces[0][:6], tmp_path / "camera", 3)}"')
    return Desk(office)


def test_a_face_counts_only_once_its_own_operator_approves_it(desk, office):
    view = desk.ended(desk("start", TERMS))
    assert view.stage == "ready" and len(view.pictures) >= 3 and not office.people()
    with pytest.raises(NotFound):
        desk("approve", view.id, operator="second")
    office.add("Ben", "7")
    with pytest.raises(Conflict, match="card 7"):
        desk("approve", view.id)
    assert desk("approve", view.id, TERMS.model_copy(update={"cards": ("8",)})).person.spectra
    with pytest.raises(NotFound):
        desk("approve", view.id)


@pytest.mark.parametrize("end", ["cancelled", "unwatched", "not approved", "replaced"])
def test_a_sitting_that_has_ended_enrols_nobody(desk, office, end):
    with desk.sittings._capturing:  # The camera waits, so that the sitting cannot be over too soon.
        view = desk("start", TERMS)
        with pytest.raises(Conflict, match="someone else"):
            desk("start", TERMS, operator="second")
        if end == "cancelled":
            desk("cancel", view.id)
        if end == "replaced":
            later = desk("start", TERMS)
        desk.now += WATCH_SECONDS + 1 if end == "unwatched" else 0
    if end in ("not approved", "replaced"):
        assert desk.ended(later if end == "replaced" else view).stage == "ready"
        desk.now += APPROVAL_SECONDS + 1 if end == "not approved" else 0
    with pytest.raises(NotFound, match="has ended"):
        desk("approve", view.id)
    assert not office.people()


def test_a_door_without_a_camera_says_so(desk, office):
    office.configure('[camera]\nsource = "none"')
    view = desk.ended(desk("start", TERMS))
    assert view.stage == "failed" and "no camera" in view.message
