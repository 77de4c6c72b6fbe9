"""The plugin's jobs for GeoPandas users. It needs no QGIS; see `docs/python.md`."""

from ..core.data.errors import FeatureIdentityError
from ..core.rules.manifest import parse_manifest
from .conversions import Result
from .duplicates import deduplicate, preset
from .register import Register
from .related_tables import rekey_table
from .statistics import apply_crosswalk, build_crosswalk, move_statistics
from .vintages import match_vintages

__all__ = [
    "FeatureIdentityError",
    "Register",
    "Result",
    "apply_crosswalk",
    "build_crosswalk",
    "deduplicate",
    "match_vintages",
    "move_statistics",
    "parse_manifest",
    "preset",
    "rekey_table",
]
