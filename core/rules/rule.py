"""A rule as one frozen value, whether it came from a dialog or from a manifest."""

from dataclasses import dataclass

COMPLETENESS, CONTENT_HASH = "completeness", "content_hash"


@dataclass(frozen=True)
class BlockingKey:
    field: str
    normalize: tuple[str, ...] = ()


@dataclass(frozen=True)
class Spatial:
    predicate: str  # dwithin, intersects, equals_exact, equals or overlap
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


@dataclass(frozen=True)
class Preference:
    prefer: str
    order: str = "asc"


@dataclass(frozen=True)
class Merge:
    attributes: str = "none"
    geometry: str = "keep_survivor"
    collect: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rule:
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
    def compared_fields(self) -> list[str]:
        """The fields that decide whether two records match."""
        names = [key.field for key in self.blocking_key] + [vote.field for vote in self.agreement]
        return [name for name in dict.fromkeys([*names, self.spatial.accuracy_field]) if name]


@dataclass(frozen=True)
class Manifest:
    manifest_version: str
    crs: str | None  # None measures in metres, in a CRS that fits the layer
    rules: tuple[Rule, ...]
