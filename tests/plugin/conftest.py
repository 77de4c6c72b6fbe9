"""A real QGIS, with the provider registered."""

import pytest
from qgis.core import QgsApplication, QgsProject

from feature_identity.algorithms.provider import Provider


@pytest.fixture(scope="session", autouse=True)
def provider(qgis_app, qgis_processing):
    made = Provider()
    QgsApplication.processingRegistry().addProvider(made)
    yield made
    QgsProject.instance().clear()
