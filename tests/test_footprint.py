"""What is not loaded, and not kept, so that commands start quickly and the daemon stays small."""

import subprocess
import sys

import pytest

from appliance.runtime import Network


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from appliance.cli.main import door_commands; door_commands()", {"pydantic", "numpy", "cryptography"}),
        ("from appliance.cli.main import door_commands; door_commands('run')", {"appliance.cli.people"}),
        ("import appliance.daemon.vision_process", {"PIL", "pillow_heif", "onnx", "cryptography", "typer"}),
    ],
)
def test_libraries_wait_until_they_are_needed(code, unwanted):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert not unwanted & set(loaded.split())


def test_a_network_lets_go_of_its_graph(builtin):
    graph = builtin.bundle.graph(builtin.bundle.design.detector.graph)
    holders = sys.getrefcount(graph)
    network = Network(graph)
    assert sys.getrefcount(graph) == holders and network.input_shapes
