"""Each door's login to the broker, with rights to its own subjects only."""

import json
import time

from appliance.app.fleet.address import Login, Subjects
from appliance.app.fleet.code import code_of
from appliance.app.fleet.roster import Roster

LOGINS_FILE = "fleet-logins.conf"  # In the site's folder, for the owner's own cluster to include.
EXPIRED_KEPT_SECONDS = 7 * 86400  # So that an expired code is told from a mistaken one.


def logins(roster: Roster) -> list[dict[str, object]]:
    """As entries of nats-server's `users`. The head's own comes first."""
    users: list[dict[str, object]] = [roster.login.model_dump()] if roster.login else []
    for door in roster.doors:
        subjects = Subjects(roster.fleet, door.id)
        # It is there from the invitation on, so that joining needs no reload. Only the head knows it until then.
        users.append(_user(roster.login_of(door.id), subjects.up(">"), subjects.down(">")))
        if door.invitation and time.time() < door.invitation.expires + EXPIRED_KEPT_SECONDS:
            users.append(
                _user(code_of(roster, door.id).login, subjects.joining.questions, f"{subjects.joining.answers}.*")
            )
    return users


def logins_file(roster: Roster) -> bytes:
    return f"users: {json.dumps(logins(roster), indent=1, ensure_ascii=False)}\n".encode()


def _user(login: Login, publish: str, subscribe: str) -> dict[str, object]:
    rights = {"publish": {"allow": [publish]}, "subscribe": {"allow": [subscribe]}}
    return login.model_dump() | {"permissions": rights}
