PYTHON ?= python3
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
ENVS ?= $(CURDIR)/.envs
MAIN = $(ENVS)/main
GENERATORS = $(ENVS)/generators
IN_MAIN = PATH="$(MAIN)/bin:$(GENERATORS)/bin:$$PATH" CONDA_PREFIX="$(GENERATORS)" PROFESSOR_BIN="$(ENVS)/professor/bin"

define NEW_PREFIX
	@test -n "$(CONDA)" || { echo "Rivet, Professor and the generators come from conda-forge: install micromamba, mamba or conda."; exit 1; }
	rm -rf "$(@D)"
endef

.PHONY: demo test lint benchmark slurm

demo: .venv/.installed
	.venv/bin/prof2-bayes demo

test: lint $(GENERATORS)/.made $(ENVS)/professor/.made
	$(IN_MAIN) python -m pytest -n auto --maxprocesses 8 --dist worksteal

lint: $(MAIN)/.installed
	$(IN_MAIN) ruff check .
	$(IN_MAIN) ruff format --check .
	$(IN_MAIN) mypy --num-workers 2
	$(IN_MAIN) lint-imports

# Needs root and Debian's Slurm packages, so it is no part of `test`.
slurm: $(MAIN)/.installed $(GENERATORS)/.made
	$(IN_MAIN) python tests/clusters/try_slurm.py

benchmark: $(MAIN)/.installed $(GENERATORS)/.made $(ENVS)/professor/.made $(ENVS)/apprentice/.installed
	$(IN_MAIN) APPRENTICE_BIN="$(ENVS)/apprentice/bin" python benchmarks/peers.py
	$(IN_MAIN) python benchmarks/sizes.py

.venv/.installed: setup.cfg
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable .
	touch $@

$(MAIN)/.installed: $(MAIN)/.made setup.cfg
	"$(MAIN)/bin/python" -m pip install --quiet --editable ".[archives,cluster,optimize,test]"
	touch $@

$(ENVS)/apprentice/.installed: $(ENVS)/apprentice/.made
	"$(@D)/bin/python" -m pip install --quiet --no-deps pyapprentice
	touch $@

$(MAIN)/.made: .python-version
	$(NEW_PREFIX)
	"$(CONDA)" create --yes --quiet --prefix "$(@D)" --override-channels --channel conda-forge python=$$(cat $<) pip
	touch $@

$(GENERATORS)/.made: environment.yml
$(ENVS)/professor/.made: tests/professor.yml
$(ENVS)/apprentice/.made: benchmarks/apprentice.yml
$(GENERATORS)/.made $(ENVS)/professor/.made $(ENVS)/apprentice/.made:
	$(NEW_PREFIX)
	"$(CONDA)" env create --yes --quiet --prefix "$(@D)" --file $<
	touch $@
