PYTHON ?= python3
# An exact version, so that the tests run on the torch that they were written for. Override it as TORCH=torch.
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: demo test lint pytest

demo: .venv/.core
	$(BIN)/python train.py out=runs/demo
	$(BIN)/python evaluate.py run=runs/demo
	$(BIN)/tadl score run=runs/demo data=tadl/data/sample/test.csv out=runs/demo/scored.csv report=runs/demo/report.html

# Side by side, as the linters use only one core.
test: .venv/.dev
	$(MAKE) -j2 lint pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Many tests start a new Python, which may be set not to keep its bytecode.
pytest: .venv/.dev
	$(BIN)/python -m compileall -q tadl
	$(BIN)/pytest -n 2 --dist loadgroup

.venv/.torch: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "$(TORCH)"
	touch $@

# Only wheels and plain Python. The tests' extras include fastText, which needs a C++ compiler.
.venv/.core: .venv/.torch
	$(BIN)/pip install --quiet --editable .
	touch $@

# Unlike pip, uv downloads, builds and compiles on every core.
.venv/.dev: .venv/.torch
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --editable ".[dev]"
	touch $@
