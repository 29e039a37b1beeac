PYTHON ?= python3
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool) 2>/dev/null)))
IN_CONDA = PATH="$(CURDIR)/.conda/bin:$$PATH" RETICULATE_PYTHON="$(CURDIR)/.conda/bin/python"
BENCH ?= $(patsubst benchmarks/bench_%.py,%,$(wildcard benchmarks/bench_*.py))

R_SOURCES = DESCRIPTION NAMESPACE LICENSE .Rbuildignore configure configure.win pyproject.toml \
	python R man inst vignettes tests/testthat tests/testthat.R

.PHONY: demo test test-r lint bench

demo: .venv/.installed
	.venv/bin/residlens demo

ifneq ($(CONDA),)
test: .conda/.installed
	$(IN_CONDA) RESIDLENS_THREADS=2 python -m pytest -q -n 2 --dist loadfile
	$(MAKE) test-r
else
test: .venv/.installed
	.venv/bin/python -m pip install -q -e '.[test]'
	.venv/bin/python -m pytest -q -n 2 --dist loadfile -m 'not r'
	@echo "Left out: the tests of the R package and of the R bridge."
	@echo "To run them, install micromamba, mamba or conda, and run 'make test' again."
endif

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
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install -q -e .
	touch $@

.conda/.created: environment.yml
	$(if $(CONDA),,$(error This needs micromamba, mamba or conda on the path))
	rm -rf .conda
	$(CONDA) env create --yes --quiet --prefix "$(CURDIR)/.conda" --file environment.yml
	touch $@

.conda/.installed: .conda/.created pyproject.toml
	$(IN_CONDA) python -m pip install -q -e '.[test]'
	touch $@
