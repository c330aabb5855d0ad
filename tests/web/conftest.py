import pytest

from support.console import Visitor, switch_on
from support.sites import Site


@pytest.fixture(scope="session")
def door(builtin, hall, tmp_path_factory):
    """A running door with its console on. The tests that share it use names of their own."""
    site = Site.create(tmp_path_factory.mktemp("console") / "site", builtin.bundle)
    port = switch_on(site, '[door]\nrelease_seconds = 0.2\n[groups]\nstaff = "always"')
    with site.running("--camera", hall) as daemon:
        daemon.wait_for("console", state="ready")
        yield site, daemon, port


@pytest.fixture
def owner(door):
    return Visitor(door[2]).logged_in()
