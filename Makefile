PYTHON ?= python3
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool) 2>/dev/null)))
IN_CONDA = PATH="$(CURDIR)/.conda/bin:$$PATH" RETICULATE_PYTHON="$(CURDIR)/.conda/bin/python"
BENCH ?= $(patsubst benchmarks/bench_%.py,%,$(wildcard benchmarks/bench_*.py))

R_SOURCES = DESCRIPTION NAMESPACE LICENSE .Rbuildignore configure configure.win pyproject.toml \
	python R man inst vignettes tests/testthat tests/testthat.R tests/fixtures/format-1

.PHONY: demo test test-python test-r test-lowest lint bench

demo: .venv/.installed
	.venv/bin/residlens demo

ifneq ($(CONDA),)
test: test-python test-r
else
test: .venv/.installed
	.venv/bin/python .ci/requirements.py test > .venv/requirements.txt
	.venv/bin/python -m pip install -q --no-warn-conflicts -r .venv/requirements.txt
	.venv/bin/python -m pytest -q -n 2 --dist loadfile -m 'not r'
	@echo "Left out: the tests of the R package and of the R bridge."
	@echo "To run them, install micromamba, mamba or conda, and run 'make test' again."
endif

test-python: .conda/.installed
	$(IN_CONDA) RESIDLENS_THREADS=2 python -m pytest -q -n 2 --dist loadfile

# Every verb, from the wheel, on the oldest Python and libraries that pyproject.toml allows.
# openpyxl and xarray write its inputs.
test-lowest: .conda/.created
	.conda/bin/uv venv -q --clear --python 3.11 .lowest
	.lowest/bin/python .ci/requirements.py cluster netcdf > .lowest/requirements.txt
	.conda/bin/uv pip install -q --python .lowest --resolution lowest-direct -r .lowest/requirements.txt \
		'openpyxl>=3.1' 'xarray>=2024.7'
	.conda/bin/uv pip install -q --python .lowest --no-deps --reinstall .
	MPLBACKEND=agg .lowest/bin/python -I .ci/every_verb.py

# R CMD check runs the examples, the vignette and testthat. It gets a copy, since R would first copy .conda too.
test-r: .conda/.installed
	rm -rf export.Rcheck && mkdir -p export.Rcheck/residlens
	tar -cf - --exclude __pycache__ $(R_SOURCES) | tar -xf - -C export.Rcheck/residlens
	cd export.Rcheck && $(IN_CONDA) R CMD build residlens
	echo 'options(repos = character())' > export.Rcheck/offline.R
	cd export.Rcheck && $(IN_CONDA) R_PROFILE_USER="$$PWD/offline.R" _R_CHECK_TESTS_NLINES_=0 \
		R CMD check --no-manual residlens_*.tar.gz
	@printf 'R tests: '; grep '^\[ FAIL' export.Rcheck/residlens.Rcheck/tests/testthat.Rout | tail -n 1
	@! grep '^Status: .*WARNING' export.Rcheck/residlens.Rcheck/00check.log

lint: .conda/.installed
	$(IN_CONDA) ruff check .
	$(IN_CONDA) ruff format --check .
	$(IN_CONDA) mypy
	$(IN_CONDA) Rscript tests/lint.R
	$(IN_CONDA) lint-imports --no-cache --no-logo

# The peers go in a folder of their own: they are no dependencies of ours.
bench: .conda/.installed
	$(IN_CONDA) python -m pip install -q --no-deps --upgrade --target .peers/python -r benchmarks/peers.txt
	for name in $(BENCH); do $(IN_CONDA) PYTHONPATH="$(CURDIR)/.peers/python" python benchmarks/bench_$$name.py || exit 1; done

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv
	.venv/bin/python -m pip install -q --no-deps -e .
	.venv/bin/python .ci/requirements.py > .venv/requirements.txt
	.venv/bin/python -m pip install -q --no-warn-conflicts -r .venv/requirements.txt
	touch $@

.conda/.created: environment.yml
	$(if $(CONDA),,$(error This needs micromamba, mamba or conda on the path))
	rm -rf .conda
	$(CONDA) env create --yes --quiet --prefix "$(CURDIR)/.conda" --file environment.yml
	touch $@

# The newest releases. xgboost-cpu can lag behind, so this takes xgboost itself, without the GPU library that it asks for.
.conda/.installed: .conda/.created pyproject.toml
	printf 'nvidia-nccl-cu%s\n' 12 13 > .conda/excludes.txt
	.conda/bin/uv pip install -q --python .conda/bin/python --upgrade --excludes .conda/excludes.txt -e '.[test]'
	touch $@
