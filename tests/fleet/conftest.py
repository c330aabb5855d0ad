from contextlib import ExitStack, closing

import pytest

from appliance.fleet import service
from support.building import Building


@pytest.fixture
def new_building(new_office, monkeypatch, quick_scrypt):
    monkeypatch.setattr(service, "BACK_OFF", (0.05,))
    with ExitStack() as buildings:
        yield lambda **options: buildings.enter_context(closing(Building(new_office, **options)))


@pytest.fixture
def building(new_building):
    """A head with the groups `staff` (front) and `science` (front and lab), and no door yet."""
    return new_building()
