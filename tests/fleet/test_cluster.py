"""A head on servers that the owner already has."""

import signal
from contextlib import closing

import pytest

from appliance.app.fleet.code import Code
from appliance.app.fleet.commands import InviteDoor, RemoveDoor
from appliance.domain.errors import Forbidden, Unavailable
from appliance.domain.reasons import Reason
from appliance.fleet.door import join as joining
from appliance.fleet.head.founding import with_cluster
from support.building import Cluster, Node, eventually
from support.certificates import home_made


def test_revocations_go_on_when_a_cluster_loses_the_server_that_leads_a_doors_stream(new_building, tmp_path):
    with closing(Cluster(tmp_path / "cluster", 3)) as cluster:
        building = new_building(ports=cluster.ports)
        office, front, lab = building.office, building.add("front"), building.add("lab")
        ada = office.add("Ada", card="1", groups=["science"])
        building.settle()
        said = [(cluster.folder / f"{index}.log").read_text() for index in range(3)]
        cluster.kill(next(index for index, each in enumerate(said) if "new stream leader" in each))
        office.change("Ada", suspended=True)
        eventually(lambda: building.confirmation(ada).confirmed == ("front", "lab"), building.health)
        assert front.card("1") == lab.card("1") == Reason.SUSPENDED
        building.settle()


def test_a_cluster_with_tls_and_logins_takes_the_doors_logins_from_the_heads_file(new_office, tmp_path, monkeypatch):
    monkeypatch.setattr(joining, "PATIENCE_SECONDS", 0)
    folder = tmp_path / "cluster"
    folder.mkdir()
    home_made(folder)
    (folder / "users.conf").write_text('users: [{user: head, password: "a@secret"}]')
    more = "tls { cert_file: server.crt, key_file: server.key }\nauthorization { include users.conf }"
    head, door = Node(new_office("head")), Node(new_office("door"))
    with closing(Cluster(folder, 1, more)) as cluster:
        place = f"127.0.0.1:{cluster.ports[0]}"
        with pytest.raises(Unavailable, match="certificate"):
            with_cluster([f"tls://head:a%40secret@{place}"], None)
        with pytest.raises(Forbidden, match="refuses this login"):
            with_cluster([f"tls://head:wrong@{place}"], folder / "ca.crt")
        head.site.send(with_cluster([f"tls://head:a%40secret@{place}"], folder / "ca.crt"))

        def reload(logins):
            (folder / "users.conf").write_bytes(logins.read_bytes())
            reloads = (folder / "0.log").read_text().count("Reloaded server")
            cluster.signal(signal.SIGHUP)
            eventually(lambda: (folder / "0.log").read_text().count("Reloaded server") > reloads)

        try:
            head.start()
            head.site.add("Ada", card="1")
            invited = head.site.send(InviteDoor(door="front", everyone=True))
            code = Code.parse(invited.code)
            assert "secret" not in code.broker.model_dump_json()
            with door.site.client() as client, pytest.raises(Forbidden, match="lacks the new logins"):
                joining.join(client, code, False)
            reload(invited.logins)
            eventually(lambda: head.status().links["broker"] == "ready")
            with door.site.client() as client:
                monkeypatch.undo()
                joining.join(client, code, False)
            door.start()
            eventually(lambda: door.card("1") == Reason.CREDENTIAL)
            door.stop()
            reload(head.site.send(RemoveDoor(door="front")).logins)
            door.start()
            eventually(lambda: "refuses this login" in door.status().links["head"])
        finally:
            door.stop()
            head.stop()
