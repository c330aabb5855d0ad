"""The workstation's commands, run in this process, since importing its libraries takes seconds each time."""

from typer.testing import CliRunner

from appliance_training.cli import app
from support.sites import json_lines


def invoke(*words, status=0):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run(*words, status=0):
    return invoke(*words, status=status).stdout


def lines(*words):
    return json_lines(run(*words, "--json"))
