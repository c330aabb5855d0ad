"""Sites that are changed in the test's own process, which is quicker than the command."""

from appliance.app.enrolment.command import Enrol
from appliance.app.enrolment.session import EnrolmentSession
from support.sites import Site


class Office(Site):
    networks = faces = None

    def shots(self, face, photos=slice(1)):
        """`face` is the number of one of the sample people."""
        session = EnrolmentSession(self.networks)
        for photo in self.faces[face][photos]:
            session.add_path(photo)
        return session.finish()

    def add(self, name, card=None, face=None, **more):
        held = {"cards": [card] if card else [], "face": face and self.shots(face)}
        return self.send(
            Enrol(name=name, consent="signed form", factors=None if face else "credential", **held, **more)
        ).person

    def people(self):
        with self.folder.store() as store:
            return {person.name: person for person in store.people}

    def files(self):
        return {path.relative_to(self.home): path.read_bytes() for path in self.home.rglob("*") if path.is_file()}
