PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo figures docs encoders model test benchmark pins

demo figures: $(INSTALLED)
	$(BIN)/serflow run $@

# Regenerate the manual's results and its config reference.
docs: $(INSTALLED)
	$(BIN)/python docs/update.py
	$(BIN)/python docs/generate_config_reference.py

encoders: .venv/encoders

test: .venv/encoders
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist worksteal

benchmark: $(INSTALLED) .released/.venv/installed
	$(BIN)/python benchmarks/run.py $(ARGS)

# Version 0.1, which the benchmarks run beside this one.
.released/.venv/installed:
	mkdir -p .released
	git archive 8107fd3 | tar -x -C .released
	$(MAKE) -C .released .venv/installed

# Retrain the default model. Its card has a score for each of seven test corpora that is present.
model: .venv/encoders
	$(BIN)/serflow run general_model $(ARGS)
	$(BIN)/serflow export results/experiments/general_model/models/general_pool/general_seed0.npz \
		--notes config/general_notes.txt --output src/serflow/predict/general.onnx

pins: $(INSTALLED)
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file envs/requirements.txt

# Compiled bytecode saves every job seconds of imports where Python cannot cache it later.
$(INSTALLED): envs/requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint envs/requirements.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--requirements envs/requirements.txt --editable .
	touch $@

# PyTorch is large, so only the targets that need it install it.
.venv/encoders: $(INSTALLED) envs/encoders.txt
	$(BIN)/pip install --quiet --constraint envs/requirements.txt --requirement envs/encoders.txt
	touch $@
