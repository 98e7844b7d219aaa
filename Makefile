PYTHON ?= python3
BIN := .venv/bin
RUST := Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)
export PYO3_PYTHON := $(CURDIR)/$(BIN)/python

.PHONY: demo test lint bench build browser

demo: build
	$(BIN)/botsieve detect examples/conn.log.gz

test: build .venv/.test browser
	cargo test --locked -p botsieve-core
	$(BIN)/pytest

lint: build .venv/.test .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m mypy.stubtest botsieve._core
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings

bench: build .venv/.bench
	$(BIN)/python benches/speed.py $(ARGS)

build: .venv/.built

# Without a browser the tests of the HTML page are skipped, except in CI, where they fail.
browser:
	-@.ci/install-browser

.venv/.created:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=26.2" "maturin>=1.17.3,<2"
	touch $@

.venv/.built: .venv/.created pyproject.toml $(RUST)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@

.venv/.test .venv/.lint .venv/.bench: .venv/.%: .venv/.created pyproject.toml
	$(BIN)/pip install --quiet --group $*
	touch $@
