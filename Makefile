# Each target builds the environment that it needs: environment.yml in .env-conda/ if micromamba,
# mamba or conda is found, and otherwise a plain virtual environment without R in .venv/.
# `make run CONDA=` asks for the plain one.

CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda || echo "$${MAMBA_EXE:-$$CONDA_EXE}")
CONDA := $(CONDA)
PYTHON ?= python3
ENV := $(if $(CONDA),.env-conda,.venv)
BIN := $(ENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run test lab lint docs docs-quick test-lowest test-slurm

run: $(ENV)/.ready
	@$(BIN)/python -m reasonlab run prt-paper $(if $(SOURCE),-p source "$(SOURCE)")
	@$(BIN)/python -m reasonlab run prt-demo

test: $(ENV)/.ready-for-tests
	$(BIN)/python -m pytest -n auto --maxprocesses 8 --dist worksteal $(PYTEST)

lab: $(ENV)/.ready
	$(BIN)/python -m jupyterlab notebooks/tour.ipynb --ServerApp.root_dir=. --allow-root

lint: $(ENV)/.ready-for-tests
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports

# The site is written to site/. Two notebooks need the `local` extra, and have no outputs without it.
docs: $(ENV)/.ready-for-docs
	$(BIN)/python scripts/run_notebooks.py
	$(BIN)/python -m mkdocs build

docs-quick: $(ENV)/.ready-for-docs
	$(BIN)/python -m mkdocs build

$(ENV)/.ready-for-docs: $(ENV)/.ready
	$(PIP) --editable ".[docs]"
	touch $@

# The lowest version of each dependency that pyproject.toml allows, on the oldest Python. R is left out.
test-lowest: $(ENV)/.ready-for-tests
	$(PIP) uv
	$(BIN)/uv venv --quiet --clear --python 3.11 .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable ".[local,slurm]"
	$(BIN)/uv pip install --quiet --python .venv-lowest --editable ".[local,slurm,test]"
	PATH="$(CURDIR)/.venv-lowest/bin:$$PATH" .venv-lowest/bin/python -m pytest -n auto --maxprocesses 8 --dist worksteal $(PYTEST)

test-slurm: $(ENV)/.ready-for-tests
	bash tests/slurm/run.sh

.env-conda/.ready: environment.yml pyproject.toml
	rm -rf .env-conda
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env create --quiet --prefix "$(CURDIR)/.env-conda" --file environment.yml
	touch $@

.env-conda/.ready-for-tests: .env-conda/.ready
	"$(CONDA)" install --yes --quiet --prefix "$(CURDIR)/.env-conda" --override-channels --channel conda-forge \
		r-glmmtmb r-dharma pytorch-cpu
	$(PIP) --editable ".[bayes,local,slurm,test,lint]"
	touch $@

.venv/.ready: pyproject.toml
	@$(PYTHON) -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "Install micromamba (https://mamba.readthedocs.io), or Python 3.11 or later with its venv module."; exit 1; }
	@echo "Using a plain virtual environment. It leaves out R, and so engine=\"lme4\" and its tests."
	@echo "To have them, install micromamba, mamba or conda."
	$(PYTHON) -m venv .venv
	$(PIP) --editable ".[lab]"
	touch $@

.venv/.ready-for-tests: .venv/.ready
	@echo "The tests of local models are left out too. To have them: $(BIN)/pip install '.[local]'"
	$(PIP) --editable ".[slurm,test,lint]"
	touch $@
