PYTHON ?= python3
BIN := .venv/bin
SERVERS ?= .venv/servers
PINS := pyproject.toml constraints.txt
# uv unpacks PyTorch's gigabytes several times faster than pip. It leaves the bytecode to the first import.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint kernels wheel newest servers

demo: .venv/has-rl
	$(BIN)/alp-train ppo --steps 20000 --evaluation-episodes 3 --out runs/demo/my-ppo.npz --overwrite
	$(BIN)/alp-bench run --datasets spam --markets asymptotic,concave,fixed --out runs/demo \
		--agents uniform,mid-pay,ucb,crowdbudget,alp-mtr,alp-mtr-fast,alp-bayes,ppo,my-ppo=runs/demo/my-ppo.npz
	$(BIN)/alp-bench run --suite drawn --agents alp-select,ppo-select,uncertainty,ceal,gao-adaptive --out runs/demo-sources

test: .venv/has-all
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 8 --dist worksteal

lint: .venv/has-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Fills the compile cache once, where each of the tests' processes would otherwise compile for itself.
kernels: .venv/has-all
	$(BIN)/python scripts/compile_kernels.py

wheel:
	scripts/check_install.sh $(PYTHON)

newest:
	scripts/check_newest.sh $(PYTHON)

# A campaign against a real llama-server and a real Label Studio. The first run needs micromamba.
servers: .venv/has-all $(SERVERS)/llama/bin/llama-server $(SERVERS)/label-studio/bin/label-studio $(SERVERS)/model.gguf
	$(BIN)/python scripts/campaign_with_servers.py $(SERVERS)

$(SERVERS)/llama/bin/llama-server:
	micromamba create --yes --quiet --prefix $(abspath $(SERVERS))/llama --override-channels --channel conda-forge llama.cpp

$(SERVERS)/label-studio/bin/label-studio:
	$(PYTHON) -m venv $(SERVERS)/label-studio
	$(SERVERS)/label-studio/bin/pip install --quiet label-studio

$(SERVERS)/model.gguf:
	$(PYTHON) -m venv $(SERVERS)/converter
	$(SERVERS)/converter/bin/pip install --quiet gguf huggingface-hub
	$(SERVERS)/converter/bin/python scripts/to_gguf.py $@.part
	mv $@.part $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

.venv/has-rl: $(PINS) | $(BIN)/uv
	$(INSTALL) ".[rl]"
	touch $@

.venv/has-all: $(PINS) | $(BIN)/uv
	$(INSTALL) ".[rl,cluster,crowd,embed,llm,label-studio,dev]"
	touch $@ .venv/has-rl
