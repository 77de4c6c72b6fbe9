"""The register as a GeoPackage. `docs/register-format.md` describes the format."""
