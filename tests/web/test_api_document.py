"""The API against its own OpenAPI document, with generated requests."""

import subprocess
import sys

from appliance.app.accounts.tokens import AddToken
from support.api import Caller
from support.broker import free_port

SETTINGS = """\
headers = {{ Authorization = "Bearer {token}" }}
seed = 20300301

[[operations]]
include-operation-id = "stream_events"
parameters = {{ "query.seconds" = 0 }}
phases.coverage.enabled = false
generation.mode = "positive"

[[operations]]
include-operation-id = "make_backup"  # Each takes a second.
generation.mode = "negative"
"""


def test_generated_requests_find_no_crash_and_no_answer_that_the_document_lacks(office, hall, thorough, tmp_path):
    port = free_port()
    office.configure(f'groups.staff = "always"\n[console]\nport = {port}')
    office.add("Ada", card="1", face=1)
    token = office.send(AddToken(name="kept-from-the-generator", role="owner")).token
    (tmp_path / "schemathesis.toml").write_text(SETTINGS.format(token=token))
    phases, examples = ("examples,coverage,fuzzing,stateful", "40") if thorough else ("examples,fuzzing", "4")
    with office.running("--camera", hall) as daemon:
        daemon.wait_for("console", state="ready")
        command = ["run", f"http://127.0.0.1:{port}/api/v1/openapi.json", "--checks", "all", "--no-color"]
        # The document cannot say that a date exists or that a card is free, so a request that fits it may be refused.
        command += ["--exclude-checks", "positive_data_acceptance"]
        # Revoking a token that it has found in a list would end its own run.
        command += ["--phases", phases, "--max-examples", examples, "--exclude-operation-id", "list_tokens"]
        run = subprocess.run(
            [sys.executable, "-m", "schemathesis.cli", *command], cwd=tmp_path, capture_output=True, text=True
        )
        print(run.stdout)
        assert run.returncode == 0, run.stderr
        assert Caller(port, token)("GET", "/door")["vision"] == "ready"
