"""What a match gives: identifiers, the crosswalk, changes and the report."""
