"""A rule as one frozen value, whether it came from a dialog or from a manifest."""

import math
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from ..data.table import Table

COMPLETENESS, CONTENT_HASH, HAS_GEOMETRY = "completeness", "content_hash", "has_geometry"
COMPUTED = (COMPLETENESS, CONTENT_HASH, HAS_GEOMETRY)  # survivor steps that read no field
MEASURES = ("area", "length", "vertex_count")  # computed too, unless the layer has such a field
EQUALS_TOLERANCE = 0.001  # where a manifest gives none: a copy rounded to 1 mm is equal
# Coordinates in the millions are rounded by about 1e-9, which must not put 2 m beyond 2 m.
DISTANCE_ROUNDING = 1e-8
AUTO = "auto"  # as a manifest's crs

# What each key of a manifest may be. Dialogs store a position, so options are only ever appended.
CHOICES = {
    "predicate": ("dwithin", "intersects", "equals_exact", "equals", "overlap", "none"),
    "unlocated": ("skip", "compare", "copies"),
    "on_conflict": ("distinct", "review"),
    "both_blank": ("completes", "agrees", "abstains"),
    "between": ("nearest_points", "centres"),
    "order": ("asc", "desc"),
    "attributes": ("none", "fill_nulls_from_losers"),
    "geometry": ("keep_survivor", "centroid_of_group"),
    "on_unresolved": ("quarantine_group", "merge_matches"),
    "transitivity": ("clique", "connected"),
}


def keys_of(part: type) -> tuple[str, ...]:
    """The keys of a part of a manifest, which are its class's own names."""
    return tuple(key.name for key in fields(part))


def described(part: Any) -> Any:
    """A rule as the plain values that `run_id` hashes and the report records.

    The layer's name is left out: it changes with the file format, and decides nothing.
    """
    if isinstance(part, tuple):
        return list(map(described, part))
    if not is_dataclass(part):
        return int(part) if isinstance(part, float) and part.is_integer() else part  # 2.0 is 2
    return {
        key.name: described(getattr(part, key.name)) for key in fields(part) if key.name != "layer"
    }


@dataclass(frozen=True)
class Synonyms:
    """A steward's own normalizer. In each group, the first entry stands for the others."""

    name: str
    groups: tuple[tuple[str, ...], ...]

    def __str__(self) -> str:
        return self.name


Normalizers = tuple[str | Synonyms, ...]  # applied in order. A text names one of `NORMALIZERS`


@dataclass(frozen=True)
class BlockingKey:
    """A field in which two records must be equal, once normalized, to be compared at all."""

    field: str
    normalize: Normalizers = ()


@dataclass(frozen=True)
class Spatial:
    """Which pairs are near enough to compare. `docs/rules.md` explains each key."""

    predicate: str
    radius: float | None = None
    tolerance: float = 0.0
    min_ratio: float | None = None
    unlocated: str = "skip"
    accuracy_field: str | None = None

    @property
    def reach(self) -> float:
        """How far apart two records can lie and still pass."""
        if self.predicate == "dwithin":
            return (self.radius or 0.0) + DISTANCE_ROUNDING
        if self.predicate == "none":
            return math.inf
        is_loose = self.predicate.startswith("equals") and self.tolerance
        return self.tolerance + DISTANCE_ROUNDING if is_loose else 0.0


@dataclass(frozen=True)
class Vote:
    """Either on a `field`, or for lying `within` a distance."""

    field: str | None = None
    within: float | None = None
    normalize: Normalizers = ()
    compare: str = "exact"
    min_similarity: float | None = None
    tolerance: float | None = None
    weight: float = 1.0
    on_conflict: str | None = None
    both_blank: str = "completes"
    max_count: int | None = None  # a value that more records hold is too common to agree
    between: str = "nearest_points"  # of lines and polygons, for `within`
    penalty: float = 0.0  # taken off the score where two values disagree
    followed_by: str | None = None  # a field whose value is appended, such as a number's suffix
    neighbourhood: float | None = None  # words that most values this near hold are left out
    max_holders: int | None = None  # in place of most: more values than this
    nothing_between: bool = False  # a pair with another thing between the two disagrees
    alone_within: float | None = None  # and so does one with another thing this near

    @property
    def looks_around(self) -> bool:
        return self.nothing_between or self.alone_within is not None


@dataclass(frozen=True)
class OtherNames:
    """Further values `of` a field, any of which may match."""

    of: str
    field: str | None = None  # which lists them, with semicolons between
    absorbed: bool = False  # the values of the records that earlier rules merged into this one


@dataclass(frozen=True)
class Preference:
    """One survivor step: a field, or one of `COMPUTED`."""

    prefer: str
    order: str = "asc"
    ranking: tuple[str, ...] = ()  # values from the best to the worst, in place of `order`


@dataclass(frozen=True)
class Merge:
    """What a survivor takes from the records that it absorbs. `collect` and `sum` name fields."""

    attributes: str = "none"
    geometry: str = "keep_survivor"
    collect: tuple[str, ...] = ()
    sum: tuple[str, ...] = ()

    @property
    def fields(self) -> tuple[str, ...]:
        return (*self.collect, *self.sum)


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
    one_per_source: str | None = None
    other_names: OtherNames | None = None
    only_identical: bool = False  # compares only records that are equal in every field

    @property
    def top_score(self) -> float:
        return float(sum(vote.weight for vote in self.agreement))

    @property
    def compared_fields(self) -> list[str]:
        """The fields that decide whether two records match."""
        voting = (name for vote in self.agreement for name in (vote.field, vote.followed_by))
        names: list[str | None] = [*(key.field for key in self.blocking_key), *voting]
        names.append(self.other_names.field if self.other_names else None)
        return [name for name in dict.fromkeys([*names, self.spatial.accuracy_field]) if name]

    @property
    def named_fields(self) -> list[str]:
        """Every field of the layer that the rule names."""
        steps = [step.prefer for step in self.survivor if step.prefer not in COMPUTED]
        source = [self.one_per_source] if self.one_per_source else []
        return list(dict.fromkeys([*self.compared_fields, *source, *steps, *self.merge.fields]))

    def fields_read(self, table: Table) -> list[str]:
        """`named_fields`, less the survivor steps that are measured since `table` lacks them."""
        measured = {step.prefer for step in self.survivor[:-1] if not step.ranking} & {*MEASURES}
        measured -= {*self.compared_fields, self.one_per_source, *self.merge.fields}
        return [n for n in self.named_fields if n not in measured or table.find(n) is not None]


@dataclass(frozen=True)
class Manifest:
    """A file of rules. Those of one layer run in order, each on what the one before left."""

    manifest_version: str
    crs: str | None  # None measures in metres, in a CRS that fits the layer
    rules: tuple[Rule, ...]
    synonyms: tuple[Synonyms, ...] = ()
    optional_fields: tuple[str, ...] = ()  # blank in every record, unless they are mapped
