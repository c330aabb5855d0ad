import pytest

from door.rig import Rig, empty_hall


@pytest.fixture(scope="session")
def hall(tmp_path_factory):
    return empty_hall(tmp_path_factory.mktemp("hall"))


@pytest.fixture
def rig(builtin_site, hall, tmp_path):
    return Rig.create(builtin_site, tmp_path / "chip", hall)
