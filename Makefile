# Every target installs what it needs first: Debian's packages.txt, and requirements.txt in .venv.

BIN := .venv/bin
SYSTEM_PYTHON ?= /usr/bin/python3
# A file's tests stay in one process, where they share what their fixtures build.
PYTEST := -m pytest -q --numprocesses=$$(nproc) --dist=loadfile --durations=10
C_SOURCES = $(shell git ls-files '*.c' '*.cc' '*.cpp' '*.h')
# `make bench BENCH='loops/ --systems tenon,xla'` passes arguments to benchmarks/compare.py, and
# the same goes for `make bench-models` and `make sweep`.
BENCH ?=
# `make examples` and `make bench-models` keep PyTorch, which takes 6 GB, in this environment.
TORCH_ENV ?= .venv-torch
# torch-mlir needs another version of PyTorch.
TORCH_MLIR_ENV ?= .venv-torch-mlir
# The other end of the range: the newest JAX, on a Python that micromamba installs here.
NEWEST_ENV ?= .venv-newest
# `make fuzz FUZZERS=text FUZZ_SECONDS=60` runs that fuzzer alone, for a minute.
FUZZERS ?= npy npz inline text bytecode export
FUZZ_SECONDS ?= 600

# Lets an environment import the build's package.
link_package = @$(1)/bin/python -c 'import os, site; print(os.path.abspath("build/python"), \
  file=open(site.getsitepackages()[0] + "/tenon.pth", "w"))'
jax_in = $(shell sed -n 's/^jax==//p' $(1))

.PHONY: build demo examples test test-newest lint support bench bench-models sweep fuzz wheel \
  check-pjrt-abi check-torch-mlir check-wheel check-git packages clean

build: packages build/build.ninja
	cmake --build --preset default --parallel $$(nproc)
	@ln -sf ../../build/bin/tenon ../../build/bin/tenon-opt $(BIN)
	$(call link_package,.venv)

demo: build
	$(BIN)/python examples/transformer.py

examples: build $(TORCH_ENV)/.installed
	mkdir -p build/examples
	cd build/examples && PATH="$(abspath $(TORCH_ENV))/bin:$(CURDIR)/$(BIN):$$PATH" \
	  ../../examples/pytorch/run.sh

test: build
	$(BIN)/lit --succinct --verbose tests/lit
	build/bin/tenon-unit-tests --gtest_brief=1
	build/bin/tenon-runtime-tests --gtest_brief=1
	$(BIN)/python $(PYTEST) tests/python
	$(BIN)/python $(PYTEST) tests/pjrt

test-newest: build $(NEWEST_ENV)/.installed
	$(call link_package,$(NEWEST_ENV))
	$(NEWEST_ENV)/bin/python $(PYTEST) tests/python
	$(NEWEST_ENV)/bin/python $(PYTEST) tests/pjrt

lint: build
	@echo clang-format-22 --dry-run -Werror; clang-format-22 --dry-run -Werror $(C_SOURCES)
	$(BIN)/python scripts/check_layers.py
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python scripts/tidy.py

support: build
	$(BIN)/python -m tests.support.support_page

bench: build build/bin/limits
	$(BIN)/python benchmarks/matmul.py build/bin/limits
	$(BIN)/python benchmarks/compare.py $(BENCH)

sweep: build
	$(BIN)/python benchmarks/run_sweep.py --seed $$(date +%s) --themes $(BENCH)

bench-models: build $(TORCH_ENV)/.installed
	$(BIN)/python benchmarks/models.py --torch-python $(TORCH_ENV)/bin/python $(BENCH)

# The inputs that the fuzzers collect, and any that fail, stay in build/fuzz. Leaks are looked for
# at exit only, since a context that serves several inputs would prompt a search after each.
fuzz: packages build/build.ninja
	cmake --build --preset fuzz --parallel $$(nproc)
	$(BIN)/python tests/fuzz/seeds.py build/fuzz
	for name in $(FUZZERS); do \
	  build/bin/fuzz-$$name build/fuzz/$$name -artifact_prefix=build/fuzz/$$name- -max_len=4096 \
	    -dict=build/fuzz/$$name.dict -timeout=25 -detect_leaks=0 \
	    -max_total_time=$(FUZZ_SECONDS) || exit; \
	done

wheel: build
	$(BIN)/python scripts/build_wheel.py

check-torch-mlir: build $(TORCH_MLIR_ENV)/.installed
	$(call link_package,$(TORCH_MLIR_ENV))
	PATH="$(CURDIR)/build/bin:$$PATH" $(TORCH_MLIR_ENV)/bin/python examples/torch-mlir/compare_exports.py

# Downloads TensorFlow's wheel once, for the only packaged copy of PJRT's headers.
check-pjrt-abi: $(BIN)/.installed
	$(BIN)/python scripts/check_pjrt_abi.py

# These install into new environments, and run the first examples there.
check-wheel: wheel $(NEWEST_ENV)/.installed
	scripts/check-install.sh file://$$(realpath dist/*.whl) $(SYSTEM_PYTHON) \
	  $(call jax_in,requirements.txt)
	scripts/check-install.sh file://$$(realpath dist/*.whl) $(NEWEST_ENV)/bin/python \
	  $(call jax_in,requirements-newest.txt)

check-git: $(NEWEST_ENV)/.installed
	scripts/check-install.sh git+file://$(CURDIR) $(NEWEST_ENV)/bin/python \
	  $(call jax_in,requirements-newest.txt)

clean:
	rm -rf build dist .venv .venv-newest .venv-torch .venv-torch-mlir

packages:
	@scripts/install-packages.sh

$(BIN)/.installed: requirements.txt | packages
	$(SYSTEM_PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements.txt
	@touch $@

$(NEWEST_ENV)/.installed: requirements-newest.txt | packages
	micromamba create --quiet --yes --prefix $(abspath $(NEWEST_ENV)) --channel conda-forge python=3.13 pip
	$(NEWEST_ENV)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

$(TORCH_ENV)/.installed: examples/pytorch/requirements.txt
$(TORCH_MLIR_ENV)/.installed: examples/torch-mlir/requirements.txt
$(TORCH_ENV)/.installed $(TORCH_MLIR_ENV)/.installed: | packages
	$(SYSTEM_PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $^
	@touch $@

build/build.ninja: $(BIN)/.installed CMakePresets.json
	cmake --preset default -DPython_EXECUTABLE="$(CURDIR)/$(BIN)/python"

build/bin/limits: benchmarks/limits.c | build
	gcc -O3 -march=native -mtune=haswell -ffast-math -ffp-contract=fast -fopenmp $< -o $@
