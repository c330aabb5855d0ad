"""Sites that are changed in the test's own process, which is quicker than the command."""

from appliance.app.control import writer_of
from appliance.app.enrolment.session import EnrolmentSession
from appliance.app.people.changes import Credentials, Enrol
from support.sites import Site


class Office(Site):
    networks = faces = None

    def do(self, request):
        with writer_of(self.folder) as writer:
            return writer.perform(request)

    def add(self, name, card=None, face=None):
        """`face` names one of the sample people."""
        shots = None
        if face:
            session = EnrolmentSession(self.networks)
            session.add_path(self.faces[face][0])
            shots = session.finish()
        credentials = Credentials(card=card, factors=None if face else "credential")
        return self.do(Enrol(name=name, consent="signed form", credentials=credentials, face=shots))

    def people(self):
        with self.folder.store() as store:
            return {person.name: person for person in store.people}

    def files(self):
        return {path.relative_to(self.home): path.read_bytes() for path in self.home.rglob("*") if path.is_file()}
