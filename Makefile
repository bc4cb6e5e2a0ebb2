PYTHON ?= python3
BIN := .venv/bin
WITH_TOOLS := PATH="$$PWD/.venv/bin:$$PWD/.tools/bin:$$PATH"
# These need a browser, a sandbox or other programs, and have targets of their own.
SEPARATE_TESTS := agents contract execute install sandbox setup temporal toolchains web workflows

.PHONY: demo test lint mutate tools test-parts test-web test-sandbox test-agents test-temporal test-toolchains test-install test-unprivileged soak soak-simulation soak-processes bench ci-templates constraints

demo: .venv/with-test
	@$(BIN)/foundry demo

test: .venv/with-test
	$(WITH_TOOLS) $(BIN)/pytest -n auto $(SEPARATE_TESTS:%=--ignore=tests/%)

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# MODULES="trust files/risk" limits it to those files of foundry_gh/core.
mutate: .venv/with-mutate
	$(BIN)/python -m tests.mutate $(MODULES)

tools: .tools/with-npm

# One run, the wizard and the review workflows, each by itself. They use bubblewrap, actionlint and zizmor.
test-parts: .venv/with-test tools
	$(WITH_TOOLS) $(BIN)/pytest -n auto tests/execute tests/setup tests/workflows

# The dashboard, in Chromium.
test-web: .venv/with-test
	$(WITH_TOOLS) $(BIN)/pytest tests/web

# What differs most between systems.
test-sandbox: .venv/with-test tools
	$(WITH_TOOLS) $(BIN)/pytest tests/sandbox

# The real agents run here, so they can reach nothing but loopback. On macOS and Ubuntu 24.04 that takes sudo.
test-agents: .venv/with-test tools
	$(WITH_TOOLS):"$$PWD/.tools/node_modules/.bin" .ci/offline pytest tests/contract tests/agents

# Each story starts a real Temporal server on loopback.
test-temporal: .venv/with-test .tools/with-conda
	$(WITH_TOOLS) $(BIN)/pytest tests/temporal

# Real package managers run in the sandbox, against a registry on loopback. .ci/run lists the Debian packages.
test-toolchains: .venv/with-test .tools/with-conda
	$(WITH_TOOLS) $(BIN)/pytest -n 2 tests/toolchains

# Installs Foundry in every way that it can be installed, so it needs a package index.
test-install: .venv/with-test tools
	$(WITH_TOOLS) $(BIN)/pytest tests/install

# Root may do what users may not, so as root this repeats the sandbox's tests and two installs as `nobody`. Linux only.
test-unprivileged: .venv/with-test tools
	$(WITH_TOOLS) .ci/unprivileged pytest -n 2 tests/sandbox tests/install -k "sandbox or piped or wheel"

soak: soak-simulation soak-processes

# Linux only. SOAK_ISSUES and SOAK_SEED set its size and its dice.
soak-processes: .venv/with-test
	$(WITH_TOOLS) $(BIN)/pytest -s tests/soak/processes.py

soak-simulation: .venv/with-test
	$(BIN)/python -m tests.simulation --histories 10000 --seed 1
	$(BIN)/python -m tests.simulation.guards

bench: .venv/with-test .tools/with-conda
	$(WITH_TOOLS) $(BIN)/python -m benchmarks

# Writes ci-templates/ afresh from the templates and scripts in the package.
ci-templates: .venv/with-test
	$(BIN)/python -m tests.workflows.ci_templates

# Pins the newest release of every Python dependency.
constraints:
	$(PYTHON) -m venv --clear .venv/renewal
	.venv/renewal/bin/python -m pip install --quiet --editable ".[test,lint,mutate]"
	.venv/renewal/bin/python -m pip freeze --exclude-editable > .venv/renewal/pins
	mv .venv/renewal/pins constraints.txt
	rm -rf .venv/renewal

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	{ echo "Foundry needs Python 3.11 or newer, and $(PYTHON) is not. Name one: make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".[$*]"
	@touch $@

.tools/with-conda: .ci/conda.txt
	@command -v micromamba > /dev/null || { echo "The tools come from conda-forge. Install micromamba first." >&2; exit 1; }
	rm -rf .tools
	micromamba create --yes --quiet --prefix "$$PWD/.tools" --override-channels --channel conda-forge \
	$$(cat .ci/conda.txt) $$([ "$$(uname)" != Linux ] || echo bubblewrap)
	@touch $@

.tools/with-npm: .ci/package.json .ci/package-lock.json .tools/with-conda
	cp .ci/package.json .ci/package-lock.json .tools/
	$(WITH_TOOLS) && cd .tools && npm ci --no-audit --no-fund
	@touch $@
