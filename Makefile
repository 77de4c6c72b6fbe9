# Most targets run inside a private QGIS, which the first of them fetches; see tools/with_qgis.py.
PYTHON ?= python3
export QGIS ?= 3.44
IN_QGIS = $(PYTHON) tools/with_qgis.py

.PHONY: demo test check lint pytest test-core test-oldest test-windows install package accuracy benchmark screenshots reference

demo:
	$(IN_QGIS) python tools/demo.py demo

test: lint pytest test-core test-oldest

check: lint test-core

lint:
	$(IN_QGIS) ruff check .
	$(IN_QGIS) ruff format --check .
	$(IN_QGIS) mypy -p feature_identity

pytest:
	$(IN_QGIS) pytest -n auto --dist loadfile

test-core:
	$(PYTHON) tools/without_qgis.py -m pytest -n auto

test-oldest:
	$(PYTHON) tools/with_oldest.py -m pytest tests/test_*api*.py

test-windows:
	$(PYTHON) tools/with_wine.py -m pytest

install:
	$(PYTHON) tools/install.py $(PROFILE)

package:
	$(PYTHON) tools/package.py

accuracy:
	$(IN_QGIS) python benchmarks/accuracy.py $(DATA)

benchmark:
	$(IN_QGIS) python benchmarks/speed.py $(WORK)
	$(if $(WORK),,$(IN_QGIS) python benchmarks/speed_review.py)

screenshots:
	$(IN_QGIS) python tools/screenshots.py

reference:
	$(IN_QGIS) python tools/reference.py
