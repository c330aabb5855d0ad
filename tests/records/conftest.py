"""Sites that are changed in the test's own process, which is quicker than the command."""

import pytest

from appliance.service.control import writer_of
from appliance.service.enrolment import Sitting
from appliance.service.people import Credentials, Enrol
from sites import Site


class Office(Site):
    networks = faces = None

    def do(self, request):
        with writer_of(self.folder) as writer:
            return writer.perform(request)

    def add(self, name, card=None, face=None):
        """`face` names one of the sample people."""
        shots = None
        if face:
            sitting = Sitting(self.networks)
            sitting.add_path(self.faces[face][0])
            shots = sitting.finish()
        credentials = Credentials(card=card, factors=None if face else "credential")
        return self.do(Enrol(name=name, consent="signed form", credentials=credentials, face=shots))

    def people(self):
        with self.folder.store() as store:
            return {person.name: person for person in store.people}

    def files(self):
        return {path.relative_to(self.home): path.read_bytes() for path in self.home.rglob("*") if path.is_file()}


@pytest.fixture
def new_office(builtin, orl, tmp_path):
    def make(name, create=True):
        site = Office.create(tmp_path / name, builtin.bundle) if create else Office(tmp_path / name)
        site.networks, site.faces = builtin, list(orl.values())
        return site

    return make


@pytest.fixture
def office(new_office):
    return new_office("office")
