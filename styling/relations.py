"""Which rows of one output a feature of another lists in its form."""

from typing import NamedTuple


class Link(NamedTuple):
    title: str
    parent: str
    parent_field: str
    child: str
    child_field: str


def links(identifier: str | None) -> list[Link]:
    """`identifier` is the field by which a deduplication's merge records name its records."""
    found = [
        Link("Crosswalk rows", "OUTPUT", "stable_id", "CROSSWALK", "successor_id"),
        Link("Crosswalk rows", "PREVIOUS_OUTPUT", "stable_id", "CROSSWALK", "predecessor_id"),
        Link("Crosswalk rows", "CHANGES", "event_id", "CROSSWALK", "event_id"),
        Link("Merge records", "ABSORBED", "survivor_id", "MATCHES", "survivor_id"),
        Link("Case members", "OUTPUT", "case_id", "REVIEW", "case_id"),
    ]
    if identifier:
        found += [
            Link("Merge records", "OUTPUT", identifier, "MATCHES", "survivor_id"),
            Link("Absorbed records", "OUTPUT", identifier, "ABSORBED", "survivor_id"),
        ]
    return found
