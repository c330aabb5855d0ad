PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
OLDEST = .cache/oldest
TRIXIE = .cache/trixie
PYTHON313 ?= python3.13
DOOR_TESTS ?= $(filter-out tests/training tests/formats tests/support %/__pycache__,$(patsubst %/,%,$(wildcard tests/*/)))
NOT_ON_A_DOOR = --deselect tests/tools/test_recorder.py::test_record_train_export_install_enrol_and_grant
DOOR_EXTRAS = console,fleet,gpio,mqtt,osdp,webhooks
PIP = $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo test lint test-oldest test-trixie bench soak arm

demo: $(VENV)/.demo
	$(BIN)/appliance demo $(ARGS)

test: $(VENV)/.test
	$(BIN)/pytest --numprocesses auto --dist loadgroup $(ARGS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Raspberry Pi OS Bookworm's picamera2 holds NumPy at this release.
test-oldest: $(OLDEST)/.test
	$(OLDEST)/bin/pytest --numprocesses auto --dist loadgroup $(DOOR_TESTS) $(NOT_ON_A_DOOR) $(ARGS)

# Raspberry Pi OS Trixie has Python 3.13 and NumPy 2.2, and takes the newest wheels of all else.
# The installer's test is left out, since it lends this environment's libraries to the system's own Python.
test-trixie: $(TRIXIE)/.test
	$(TRIXIE)/bin/pytest --numprocesses auto --dist loadgroup $(DOOR_TESTS) $(NOT_ON_A_DOOR) \
		--deselect tests/integrations/test_systemd.py::test_the_installer_installs_upgrades_and_uninstalls $(ARGS)

bench: $(VENV)/.bench
	@for part in speed scale idle footprint switching log_queries console_pages importing growth accuracy risk attacks fleet; do OPENCV_LOG_LEVEL=ERROR $(BIN)/python benchmarks/$$part.py || exit; done

soak: $(VENV)/.test
	$(BIN)/pytest --thorough --capture no tests/faults tests/fleet

arm: $(VENV)/.test
	PYTHON=$(BIN)/python benchmarks/arm.sh

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable .
	touch $@

$(VENV)/.test: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[training,cluster,gpio,osdp,mqtt,console,fleet,webhooks,dev]'
	touch $@

$(VENV)/.bench: $(VENV)/.test
	$(PIP) --editable '.[bench]'
	$(PIP) --no-deps face_recognition==1.3.0  # It would build a slower dlib from source.
	touch $@

$(OLDEST)/.test: pyproject.toml
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/pip install --quiet --editable '.[$(DOOR_EXTRAS)]' numpy==1.24.2 'opencv-contrib-python-headless==4.11.*' \
		hypothesis pytest pytest-xdist schemathesis selenium
	touch $@

$(TRIXIE)/.test: pyproject.toml
	$(PYTHON313) -m venv $(TRIXIE)
	$(TRIXIE)/bin/pip install --quiet --editable '.[$(DOOR_EXTRAS)]' 'numpy==2.2.*' \
		hypothesis pytest pytest-xdist schemathesis selenium
	touch $@
