"""The register as a GeoPackage. `docs/register.md` describes the format."""
