# Each target sets up what it needs in .venv. ARGS goes on to the tool that the target runs.

PYTHON ?= python3
VENV ?= .venv
NEW ?= benchmarks/latest.json
RUN := $(abspath $(VENV))/bin/python

.PHONY: demo test test-torch lint prove bench bench-compare bench-report conformance test-sklearn test-scipy test-extra wheel-demo clean

demo: $(VENV)/has-demo
	$(RUN) docs/examples/digits_pipeline.py

test: $(VENV)/has-test
	.ci/install-mpi
	$(RUN) -m pytest -q -n auto --maxprocesses 8 --dist worksteal $(ARGS)

test-torch: $(VENV)/has-torch
	$(RUN) -m pytest -q -n auto --maxprocesses 8 --dist worksteal tests/against_torch $(ARGS)

lint: $(VENV)/has-lint
	$(RUN) -m ruff check
	$(RUN) -m ruff format --check
	$(RUN) -m mypy

prove: $(VENV)/has-simulator
	$(RUN) -m mlxbackend prove $(ARGS)

bench: $(VENV)/has-bench
	$(RUN) -m pytest benchmarks -q --benchmark-quiet --benchmark-json $(NEW) $(ARGS)

bench-compare: bench
	$(RUN) benchmarks/compare.py $(NEW) $(SAVED)

bench-report: $(VENV)/has-bench
	$(RUN) benchmarks/report.py

conformance: $(VENV)/has-conformance
	@test -d "$(SUITE)/array-api/spec" || { \
		echo "Set SUITE to a checkout of data-apis/array-api-tests with its array-api submodule."; \
		exit 2; }
	cd "$(SUITE)" && ARRAY_API_TESTS_MODULE=mlxbackend ARRAY_API_TESTS_VERSION=2025.12 \
		$(RUN) -m pytest array_api_tests -q -n auto --maxprocesses 8 \
		--max-examples 20 --derandomize --disable-deadline $(ARGS)

test-sklearn test-scipy test-extra: test-%: $(VENV)/has-test
	$(RUN) tests/consumers/run.py $* $(ARGS)

# The demo from a wheel, in an environment that cannot see this checkout.
wheel-demo:
	@set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; rm -rf build; \
	$(PYTHON) -m venv "$$scratch/env"; python="$$scratch/env/bin/python"; \
	"$$python" -m pip wheel -q --no-deps -w "$$scratch" .; \
	cp docs/examples/digits_pipeline.py "$$scratch"; cd "$$scratch"; \
	"$$python" -m pip install -q "$$(echo mlxbackend-*.whl)[demo]"; \
	"$$python" digits_pipeline.py

clean:
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

# One mark for each extra of pyproject.toml that is installed.
$(VENV)/has-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(RUN) -m pip install -q --disable-pip-version-check -e ".[$*]"
	touch $@
