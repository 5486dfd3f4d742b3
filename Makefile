# Each target sets up what it needs in .venv. ARGS goes on to the tool that the target runs.

PYTHON ?= python3
VENV ?= .venv
NEWEST_PYTHON ?= python3.15
NEW ?= benchmarks/latest.json
RUN := $(abspath $(VENV))/bin/python
ON_CPU = MLXBACKEND_TEST_DEVICES=cpu $(MAKE) demo test
PYTEST := $(RUN) -m pytest -q -n auto --maxprocesses 8 --dist worksteal
# From a cold cache these build thousands of kernels, or start many processes.
SLOWEST := tests/sweeps tests/distributed tests/kernels/library tests/kernels/test_float64.py \
	tests/engines/mlx/test_fused_loops.py tests/numpy_namespace/test_run.py \
	tests/ops/scipy tests/ops/test_gradients.py tests/ops/test_traced.py \
	tests/ops/linalg/test_accuracy.py tests/ops/linalg/test_gradients.py \
	tests/ops/nn/test_transformed.py tests/ops/standard/test_derivatives.py \
	tests/transforms/test_compilation.py tests/transforms/test_inside_mlx.py \
	tests/transforms/test_mlx_modules.py tests/test_check.py tests/test_plugins.py
# The rest would take `make test` past eight minutes on two cores. `test-newest` runs them too.
SLOW := $(SLOWEST) tests/consumers tests/ops/random tests/numpy_namespace/test_functions.py \
	tests/ops/linalg/test_linalg.py tests/ops/linalg/test_spectral_gradients.py \
	tests/ops/standard/test_complex_formulas.py tests/ops/standard/test_fft.py \
	tests/ops/standard/test_indexing.py tests/ops/standard/test_kinks.py \
	tests/ops/standard/test_sets.py tests/transforms/test_products.py \
	tests/kernels/runtime/test_standalone.py tests/runtime/test_batched_executables.py \
	tests/engines/test_memory.py tests/test_random_programs.py tests/test_route_table.py

.PHONY: demo test test-slow sweep lint api docs prove bench bench-compare bench-report conformance clean
.PHONY: test-torch test-site test-package test-oldest test-sklearn test-scipy test-extra
.PHONY: test-numpy test-mpmath test-stack test-newest npbench check compile-metal

demo: $(VENV)/has-demo
	$(RUN) docs/examples/digits_pipeline.py

test: $(VENV)/has-test
	$(PYTEST) $(addprefix --ignore=,$(SLOW)) $(ARGS)

test-slow: $(VENV)/has-test
	.ci/install mpirun
	$(PYTEST) $(SLOW) $(ARGS)

# The sweeps and the random programs in full, of which the two above run a seeded part.
sweep: $(VENV)/has-test
	MLXBACKEND_TEST_LONG=1 MLXBACKEND_TEST_PROGRAMS=10 $(PYTEST) \
		tests/sweeps tests/test_random_programs.py $(ARGS)

test-torch: $(VENV)/has-torch
	$(PYTEST) tests/against_torch $(ARGS)

test-mpmath: $(VENV)/has-mpmath
	$(PYTEST) tests/against_mpmath $(ARGS)

# xarray, dask, matplotlib, pandas and the other libraries that users hand our arrays to.
test-stack: $(VENV)/has-stack
	$(PYTEST) tests/stack $(ARGS)

lint: $(VENV)/has-lint
	$(RUN) -m ruff check
	$(RUN) -m ruff format --check
	$(RUN) -m mypy
	$(VENV)/bin/lint-imports

# Exports each new op, and pins its signature.
api: $(VENV)/has-lint
	$(RUN) tests/api/exports.py
	$(RUN) tests/api/surface.py

# Runs every example, for the gallery. Open build/docs/index.html.
docs: $(VENV)/has-docs
	$(RUN) -m sphinx -q -W --keep-going -E -d build/doctrees docs build/docs

prove: $(VENV)/has-simulator
	$(RUN) -m mlxbackend prove $(ARGS)

check: $(VENV)/has-test
	$(RUN) -m mlxbackend check $(ARGS)

# On a Mac with Xcode: gives Apple's compiler each kernel that `check` builds in the simulator.
compile-metal: $(VENV)/has-test
	$(RUN) tests/compile_metal.py $(ARGS)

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

# The examples in NumPy's docstrings, and its own tests. ARGS=--on-gpu sends even small calls there.
test-numpy: $(VENV)/has-test
	$(RUN) tests/against_numpy/docstrings.py $(ARGS)
	$(RUN) tests/against_numpy/suite.py -n auto --maxprocesses 8 $(ARGS)

npbench: $(VENV)/has-bench
	@test -d "$(NPBENCH)/bench_info" || { echo "Set NPBENCH to a checkout of spcl/npbench."; exit 2; }
	$(RUN) benchmarks/npbench.py "$(NPBENCH)" $(ARGS)

# Opens the site that `make docs` built in a browser.
test-site: $(VENV)/has-site
	.ci/install chromium
	$(RUN) -m pytest -q tests/site $(ARGS)

# Installs what is committed as a wheel, an sdist and a git URL, and type-checks a user's file.
test-package: $(VENV)/has-package
	$(RUN) -m pytest -q tests/package $(ARGS)

# The demo and the CPU's tests, on the oldest Python and dependencies that we declare.
test-oldest:
	mkdir -p build && $(PYTHON) tests/package/oldest.py >build/oldest.txt
	$(ON_CPU) SLOW= VENV=build/oldest PIP_ARGS="-c build/oldest.txt" \
		ARGS="tests/api tests/array tests/dispatch tests/engines tests/ops tests/runtime tests/transforms tests/test_weights.py"

# The newest NumPy and scikit-learn need a newer Python than our oldest.
test-newest:
	.ci/install $(NEWEST_PYTHON)
	PATH="$$PATH:$(abspath build/$(NEWEST_PYTHON)/bin)" $(ON_CPU) SLOW="$(SLOWEST)" \
		VENV=build/newest PYTHON=$(NEWEST_PYTHON)

clean:
	rm -rf $(VENV) build dist docs/generated *.egg-info

# Apple's own python3 is 3.9, and later runs would reuse its environment.
$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "mlxbackend needs Python 3.11 or newer. Name one: make PYTHON=python3.13 $(MAKECMDGOALS)"; \
		exit 2; }
	$(PYTHON) -m venv $(VENV)

# One mark for each extra of pyproject.toml that is installed.
$(VENV)/has-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(RUN) -m pip install -q --disable-pip-version-check $(PIP_ARGS) -e ".[$*]"
	touch $@
