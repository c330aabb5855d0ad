import pytest

from door.rig import Rig


@pytest.fixture
def rig(builtin_site, hall, tmp_path):
    return Rig.create(builtin_site, tmp_path / "chip", hall)
