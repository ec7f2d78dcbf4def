# Each target sets up what it needs in .venv. Choose an interpreter with: make PYTHON=/path/to/python3
VENV ?= .venv
BIN := $(VENV)/bin
CANDIDATES := python3 python3.14 python3.13 python3.12 python3.11 python
PYTHON ?= $(shell for python in $(CANDIDATES); do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)

.PHONY: help demo mic test lint clean

help:
	@echo "make demo    label a sample conversation over MQTT"
	@echo "make mic     label the voices at the microphone"
	@echo "make test    run the tests (ARGS='-k replay' is passed to pytest)"
	@echo "make lint    run ruff and mypy"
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

clean:
	rm -rf .venv dist .hypothesis .mypy_cache .pytest_cache .ruff_cache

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
