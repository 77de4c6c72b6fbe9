# Every target but `install` and `package` runs inside a private QGIS; see tools/with_qgis.py.
PYTHON ?= python3
export QGIS ?= 3.44
IN_QGIS = $(PYTHON) tools/with_qgis.py

.PHONY: test lint pytest

test: lint pytest

lint:
	$(IN_QGIS) ruff check .
	$(IN_QGIS) ruff format --check .
	$(IN_QGIS) mypy -p feature_identity

pytest:
	$(IN_QGIS) pytest -n 2
