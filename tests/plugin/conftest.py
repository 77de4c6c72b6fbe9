"""A real QGIS, with the provider registered."""

import os

import pytest
from qgis.core import QgsApplication, QgsProject

from feature_identity.algorithms.provider import Provider


@pytest.fixture(scope="session", autouse=True)
def provider(qgis_app, qgis_processing):
    os.environ["QGIS_CUSTOM_CONFIG_PATH"] = os.environ["PRIVATE_QGIS_SETTINGS"]
    os.environ.pop("QGIS_OPTIONS_PATH", None)
    made = Provider()
    QgsApplication.processingRegistry().addProvider(made)
    yield made
    QgsProject.instance().clear()
