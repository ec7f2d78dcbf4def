# Each target sets up what it needs in .venv. Choose an interpreter with: make PYTHON=/path/to/python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST ?= .venv-lowest
CANDIDATES := python3 python3.14 python3.13 python3.12 python3.11 python
PYTHON ?= $(shell for python in $(CANDIDATES); do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
INSTALL_LOWEST := $(LOWEST)/bin/uv pip install --quiet --python $(LOWEST)
SMOKE_TESTS := cli/test_app cli/test_config cli/test_replay cli/test_send agent/test_serve audio/test_decode \
	dashboard/test_routes

.PHONY: help demo mic test lint lowest clean

help:
	@echo "make demo    label a sample conversation over MQTT"
	@echo "make mic     label the voices at the microphone"
	@echo "make test    run the tests (ARGS='-k replay' is passed to pytest)"
	@echo "make lint    run ruff and mypy"
	@echo "make lowest  try the commands on the lowest versions that pyproject.toml allows"
	@echo "make clean   remove the environment and caches"

demo: $(VENV)/.demo
	@$(BIN)/streamclust demo $(ARGS)

mic: $(VENV)/.demo
	@$(BIN)/streamclust mic $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# uv, since pip cannot choose the lowest versions. What they in turn depend on is the newest, as users get it.
lowest:
	"$(PYTHON)" -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(INSTALL_LOWEST) --resolution lowest-direct --editable .
	$(INSTALL_LOWEST) hypothesis playwright pytest pytest-asyncio pytest-timeout soundfile
	$(LOWEST)/bin/pytest $(SMOKE_TESTS:%=tests/%.py) $(ARGS)
	@# Last, since the demo's broker asks for a newer typer than we do.
	$(INSTALL_LOWEST) --resolution lowest-direct --editable ".[demo]"
	$(LOWEST)/bin/pytest tests/cli/test_demo.py $(ARGS)

clean:
	rm -rf .venv .venv-lowest dist .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(VENV)/.demo $(VENV)/.dev: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	@echo "Installing streamclust[$*] into $(VENV)"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@

$(BIN)/pip:
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "streamclust needs Python 3.11 or later. Get it with 'sudo apt install python3 python3-venv'"; \
		echo "(Debian 12, Ubuntu 24.04), 'brew install python', or from https://www.python.org/downloads/"; \
		exit 1; }
	@"$(PYTHON)" -m venv $(VENV) || { \
		echo "Python could not make $(VENV). On Debian and Ubuntu: sudo apt install python3-venv"; exit 1; }
