"""Where the tests' faces and networks come from."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


def missing(why):
    """Skip for want of data, except in CI, where everything must run."""
    (pytest.fail if os.environ.get("APPLIANCE_TEST_COMPLETE") else pytest.skip)(why)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("APPLIANCE_TEST_DATA"):
        missing("needs the larger data sets: set APPLIANCE_TEST_DATA")
    return Path(os.environ["APPLIANCE_TEST_DATA"])


@pytest.fixture(scope="session")
def models():
    return Path(os.environ["APPLIANCE_TEST_MODELS"])


@pytest.fixture(scope="session")
def orl():
    from appliance.demo.samples import sample_faces

    return sample_faces()
