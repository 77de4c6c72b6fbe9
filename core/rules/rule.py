"""A rule as one frozen value, whether it came from a dialog or from a manifest."""

from dataclasses import dataclass, fields

COMPLETENESS, CONTENT_HASH, HAS_GEOMETRY = "completeness", "content_hash", "has_geometry"
COMPUTED = (COMPLETENESS, CONTENT_HASH, HAS_GEOMETRY)  # survivor steps that read no field
EQUALS_TOLERANCE = 0.001  # where a manifest gives none: a copy rounded to 1 mm is equal
AUTO = "auto"  # as a manifest's crs

# What each key of a manifest may be. Dialogs store a position, so options are only ever appended.
CHOICES = {
    "predicate": ("dwithin", "intersects", "equals_exact", "equals", "overlap"),
    "unlocated": ("skip", "compare", "copies"),
    "on_conflict": ("distinct", "review"),
    "both_blank": ("completes", "agrees", "abstains"),
    "order": ("asc", "desc"),
    "attributes": ("none", "fill_nulls_from_losers"),
    "geometry": ("keep_survivor", "centroid_of_group"),
    "on_unresolved": ("quarantine_group", "merge_matches"),
    "transitivity": ("clique", "connected"),
}


def keys_of(part: type) -> tuple[str, ...]:
    """The keys of a part of a manifest, which are its class's own names."""
    return tuple(field.name for field in fields(part))


@dataclass(frozen=True)
class BlockingKey:
    field: str
    normalize: tuple[str, ...] = ()


@dataclass(frozen=True)
class Spatial:
    """Which pairs are near enough to compare. `docs/rules.md` explains each key."""

    predicate: str
    radius: float | None = None
    tolerance: float = 0.0
    min_ratio: float | None = None
    unlocated: str = "skip"
    accuracy_field: str | None = None


@dataclass(frozen=True)
class Vote:
    """Either on a `field`, or for lying `within` a distance."""

    field: str | None = None
    within: float | None = None
    normalize: tuple[str, ...] = ()
    compare: str = "exact"
    min_similarity: float | None = None
    tolerance: float | None = None
    weight: float = 1.0
    on_conflict: str | None = None
    both_blank: str = "completes"
    max_count: int | None = None  # a value that more records hold is too common to agree


@dataclass(frozen=True)
class Preference:
    """One survivor step: a field, or one of `COMPUTED`."""

    prefer: str
    order: str = "asc"


@dataclass(frozen=True)
class Merge:
    attributes: str = "none"
    geometry: str = "keep_survivor"
    collect: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rule:
    """The fields are the manifest's keys, and are hashed into `run_id` under these names."""

    name: str
    layer: str
    blocking_key: tuple[BlockingKey, ...]
    spatial: Spatial
    agreement: tuple[Vote, ...]
    auto_match: float
    review: float
    survivor: tuple[Preference, ...]
    merge: Merge = Merge()
    on_unresolved: str = "quarantine_group"
    transitivity: str = "clique"
    max_block_size: int = 100_000
    max_pairs: int = 50_000_000

    @property
    def top_score(self) -> float:
        return float(sum(vote.weight for vote in self.agreement))

    @property
    def compared_fields(self) -> list[str]:
        """The fields that decide whether two records match."""
        names = [key.field for key in self.blocking_key] + [vote.field for vote in self.agreement]
        return [name for name in dict.fromkeys([*names, self.spatial.accuracy_field]) if name]

    @property
    def named_fields(self) -> list[str]:
        """Every field of the layer that the rule names."""
        steps = [step.prefer for step in self.survivor if step.prefer not in COMPUTED]
        return list(dict.fromkeys([*self.compared_fields, *steps, *self.merge.collect]))


@dataclass(frozen=True)
class Manifest:
    manifest_version: str
    crs: str | None  # None measures in metres, in a CRS that fits the layer
    rules: tuple[Rule, ...]
