PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

# Tests start the command many times, and without bytecode each start compiles every library.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo lowest openenv checks engine test slow lint bench corpus baselines lock

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements-dev.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt uv
	$(INSTALL) --requirements requirements-dev.txt --editable .
	touch $@

# Progress goes to a log, so that the scores fit on one screen.
define demo
	@rm -rf $(2) && mkdir -p $(2)
	@echo "TSBench: build a transition state. The first run compiles the engine."
	@$(1)/rxneval run ts --model baseline --model stretch --model random --set demo --limit 5 --protocol fast \
		--out $(2) 2>$(2).log || { cat $(2).log; false; }
	@echo; echo "SF-QA: questions on a reaction scheme."
	@$(1)/rxneval run sfqa --model longest --model random --data generated --limit 20 \
		--out $(2) 2>$(2).log || { cat $(2).log; false; }
	@echo; echo "FD-QA: questions on a whole article."
	@$(1)/rxneval run fdqa --model longest --model random --data generated --limit 10 \
		--out $(2) 2>$(2).log || { cat $(2).log; false; }
	@echo; $(1)/rxneval report $(2) --out $(2)/report.html | tail -n 1
endef

demo: install
	$(call demo,$(BIN),build/demo)

# The demo, with the lowest version of each dependency that pyproject.toml allows.
lowest: install
	rm -rf build/lowest
	$(BIN)/uv venv --quiet --python $(BIN)/python build/lowest/venv
	$(BIN)/uv pip install --quiet --python build/lowest/venv/bin/python --resolution lowest-direct \
		--extra cluster --requirements pyproject.toml .
	$(call demo,build/lowest/venv/bin,build/lowest/demo)

# OpenEnv needs an older MCP SDK than other users get, so its tests have their own environment.
openenv: install
	test -d build/openenv || $(BIN)/uv venv --quiet --python $(BIN)/python build/openenv
	$(BIN)/uv pip install --quiet --python build/openenv/bin/python --editable ".[openenv]" pytest pytest-timeout hypothesis
	build/openenv/bin/pytest --quiet tests/adapters/test_openenv.py

# The linters and the engine's first compilation each use one core.
checks: install
	$(MAKE) --jobs 2 --no-print-directory lint engine

engine: install
	$(BIN)/rxneval ts validate tests/data/hcn.xyz --reaction "C#N>>[C-]#[NH+]" >/dev/null

test: checks
	$(BIN)/pytest --numprocesses 2 --dist worksteal --timeout 200

slow: install
	$(BIN)/pytest -m slow --numprocesses 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: install
	$(INSTALL) --constraints requirements-dev.txt sella==2.6.0
	$(BIN)/python benchmarks/validation/run.py $(if $(SOURCES),--sources "$(SOURCES)")

corpus: install
	$(if $(SOURCES),,$(error Name the folder of published structures: make corpus SOURCES=DIR))
	$(BIN)/python corpus/build.py "$(SOURCES)"

baselines: install
	$(BIN)/python corpus/baselines.py

# Pins that still fit pyproject.toml are kept.
lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --extra cluster --extra dft --group dev --output-file requirements-dev.txt
