"""`models install` says what a bundle would switch off, before it switches."""

import pytest
from typer.testing import CliRunner

from appliance.app.models.commands import GetBundle
from appliance.app.models.losses import losses
from appliance.cli import models
from appliance.config.faces import RecognitionConfig
from appliance.recognition.bundle import Bundle, example_path


def test_only_what_is_lost_is_listed(standard, builtin, liveness):
    strong, weak, config = standard.bundle.design, builtin.bundle.design, RecognitionConfig()
    lost = " / ".join(losses(strong, weak, config))
    for words in ("face alone", "live face", "NIR camera", "1 stranger in 100 could pass, not 1 in 10,000"):
        assert words in lost
    assert not [*losses(weak, strong, config), *losses(strong, strong, config)]
    fused = Bundle.open(example_path("wavelet")).design
    assert "colour camera alone" in " ".join(losses(weak, fused, config))
    assert "thermal camera" in " ".join(losses(fused, weak, config))
    assert "do not reach" in " ".join(losses(strong, weak, RecognitionConfig(claim_risk=1e-8)))


@pytest.mark.parametrize(
    ("terminal", "words", "answer", "ends_on"),
    [
        (True, [], "n\n", "standard"),
        (True, [], "y\n", "builtin"),
        (True, ["--yes"], "", "builtin"),
        (False, [], "", "builtin"),
    ],
)
def test_a_terminal_is_asked_first(site, monkeypatch, terminal, words, answer, ends_on):
    monkeypatch.setattr(models, "at_a_terminal", lambda: terminal)
    result = CliRunner().invoke(models.app, ["install", "builtin", *words], answer, {"APPLIANCE_HOME": str(site.home)})
    assert "The builtin bundle switches off" in result.stderr
    assert (site.send(GetBundle()).design.name, result.exit_code) == (ends_on, int(ends_on == "standard"))
