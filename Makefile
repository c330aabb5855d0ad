PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
OLDEST = .cache/oldest
PIP = $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo test lint test-oldest bench soak arm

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
	$(OLDEST)/bin/pytest --numprocesses auto tests/access/test_deciding.py tests/app/test_enrolment.py tests/daemon \
		tests/capture tests/vision tests/recognition tests/tools/test_calibration.py $(ARGS)

bench: $(VENV)/.bench
	@for part in speed scale accuracy risk attacks; do OPENCV_LOG_LEVEL=ERROR $(BIN)/python benchmarks/$$part.py || exit; done

soak: $(VENV)/.test
	$(BIN)/pytest --thorough --capture no tests/faults

arm: $(VENV)/.test
	PYTHON=$(BIN)/python benchmarks/arm.sh

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable .
	touch $@

$(VENV)/.test: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[training,cluster,gpio,osdp,mqtt,console,dev]'
	touch $@

$(VENV)/.bench: $(VENV)/.test
	$(PIP) --editable '.[bench]'
	touch $@

$(OLDEST)/.test: pyproject.toml
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/pip install --quiet --editable '.[gpio]' numpy==1.24.2 'opencv-contrib-python-headless==4.11.*' \
		hypothesis pytest pytest-xdist
	touch $@
