"""A dry run of a manifest: what its rules would do, and what to change."""
