PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint reliability bench bench-all wine wine-python docs

demo: .venv/demo-installed
	$(BIN)/specvigil demo $(ARGS)

test: .venv/dev-installed
	$(BIN)/pytest -n 4 --dist loadgroup $(ARGS)

reliability: .venv/dev-installed
	SPECVIGIL_LONG=1 $(BIN)/pytest -s --timeout 3600 tests/faults tests/product $(ARGS)

wine: wine-python
	SPECVIGIL_LONG=1 $(BIN)/pytest --timeout 3600 tests/windows $(ARGS)

wine-python: .venv/dev-installed
	PATH="$(CURDIR)/$(BIN):$$PATH" .ci/wine

bench: .venv/dev-installed .venv/bench-installed
	$(BIN)/python -m benchmarks.headline

bench-all: .venv/dev-installed .venv/bench-installed
	for topic in station journal calibration commands report selection files folder; do \
		$(BIN)/python -m benchmarks.$$topic || exit; done
	$(BIN)/python -m benchmarks.accuracy targets
	$(BIN)/python -m benchmarks.gas_library

docs: .venv/dev-installed
	$(BIN)/python -m specvigil.cli.reference_pages docs

# mypy and import-linter do not follow the package-dir mapping, so they see the checkout by a link.
lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/linked && ln -sfn "$(CURDIR)" .venv/linked/specvigil
	cd .venv/linked && ../bin/mypy --config-file ../../pyproject.toml \
		$(foreach folder,common spectra analysis drivers simulators config daemon systemd cli,-p specvigil.$(folder))
	cd .venv/linked && ../bin/lint-imports ../../pyproject.toml

.venv/%-installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
