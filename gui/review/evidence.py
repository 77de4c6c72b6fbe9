"""What a case's rows say: how its members lie to each other, and the answer that this suggests."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from qgis.core import Qgis, QgsGeometry, QgsUnitTypes

from ...core.data.arrays import Objects, objects
from ...core.dedup.place_proposals import for_places
from ...core.review import proposals
from ...core.review.cases import CURRENT, PREVIOUS, REVIEW_FIELDS, VOTES
from ...core.review.effects import Part, letter
from ...core.review.proposals import Proposal
from ...core.review.reason_text import is_made_up
from ...core.rules.field_guesses import code_field, naming_fields
from ...layers.translate_text import tr
from ...styling.run_settings import RunSettings
from ..layer_values import cell_text, first_rows
from .layer import Case
from .neighbours import InputLayers

SAMPLE = 500
MOST_AT_TOP = 4
# A Shapefile cuts names to ten characters.
OURS = {name for field in (*REVIEW_FIELDS, VOTES) for name in (field.name, field.name[:10])}
# Here the job has weighed code and shape already, and found them at odds.
BEYOND_SHAPES = ("key_too_far", "votes_conflict")
WORTH_NAMING = 0.05  # of a member, in another
NOISE = 1e-6  # the share that rounding gives to members that only touch


class Evidence:
    """Of one review layer. `features` are always a case's rows, in the order of its members."""

    def __init__(self, layer: Any) -> None:
        self._layer = layer
        self.inputs = InputLayers(layer)
        settings = RunSettings.on(layer)
        self._values = settings.values | settings.in_effect if settings else {}

    @cached_property
    def leading_fields(self) -> list[str]:
        """Keys and names, by which a person knows a feature."""
        keys = [name for fields in self._keys.values() for name in fields]
        names = naming_fields([name for name in self._layer.fields().names() if name not in OURS])
        return list(dict.fromkeys([*keys, *(names or self._codes[:1])]))[:MOST_AT_TOP]

    def name(self, case: Case, features: Sequence[Any]) -> str:
        """What its first members are called, such as "Town Hall / Town Hall Gym", or ""."""
        names = []
        for member, row in zip(case.members[:MOST_AT_TOP], features, strict=False):
            words = dict.fromkeys(cell_text(row[field]).strip() for field in self._naming_fields)
            own = "" if is_made_up(member.member_id) else member.member_id
            names.append(" ".join(filter(None, words))[:80] or own)
        return " / ".join(filter(None, dict.fromkeys(names)))

    @cached_property
    def _naming_fields(self) -> list[str]:
        """The leading fields, less the codes if there is a name too."""
        codes = [code_field(self.leading_fields), *self._keys[CURRENT], *self._keys[PREVIOUS]]
        return [name for name in self.leading_fields if name not in codes] or self.leading_fields

    def telling_fields(self, case: Case) -> list[str]:
        """The fields that put the case in doubt, then the leading ones."""
        doubted = [
            name for each in case.members for name in each.voted_fields if name in case.cause
        ]
        return list(dict.fromkeys([*self._present(doubted), *self.leading_fields]))

    def proposal(self, case: Case, features: Sequence[Any]) -> Proposal | None:
        """For the members that have no decision yet."""
        if len(features) > proposals.MOST_MEMBERS or not features:
            return None
        asked = [position for position, member in enumerate(case.members) if member.is_waiting]
        sides, shapes = [member.side for member in case.members], self.shapes(features)
        if not case.has_sides:
            voted = {name for member in case.members for name in member.voted_fields}
            votes = {name: _cells(features, name) for name in self._present(sorted(voted))}
            if not voted <= set(votes):
                return None
            by_spelling = proposals.for_duplicates(asked, shapes, votes)
            return by_spelling or for_places(asked, shapes, votes)
        if case.written_cause in BEYOND_SHAPES:
            return self._for_namesakes(asked, features, sides)
        codes, continues = self._codes_of(features, sides), bool(self._values.get("CODE_CONTINUES"))
        return proposals.for_vintages(asked, sides, shapes, codes, continues)

    def _for_namesakes(
        self, asked: Sequence[int], features: Sequence[Any], sides: Sequence[str]
    ) -> Proposal | None:
        """A code that turned up far away may have been recycled, but hardly with its name."""
        keys = {*self._keys[CURRENT], *self._keys[PREVIOUS]}
        names = [name for name in self._naming_fields if name in self._codes and name not in keys]
        if not names or not all(self._keys.values()):
            return None
        [(key, codes)] = self._codes_of(features, sides).items()
        pairs = zip(codes, _cells(features, names[0]), strict=True)
        both = {f"{key} and {names[0]}": ["|".join(pair) if all(pair) else "" for pair in pairs]}
        return proposals.for_vintages(asked, sides, np.full(len(sides), None), both)

    def lasting(self, case: Case, features: Sequence[Any]) -> Part:
        """The positions of the members that would live on, if the others were annexed or detached.

        Where the members are all of one vintage, that is the context. Empty if it cannot be said.
        """
        sides = [member.side for member in case.members]
        waiting = case.waiting or [member for member in case.members if not member.is_context]
        asked = [n for n, member in enumerate(case.members) if member in waiting]
        if not case.has_sides or not 2 < len(features) <= proposals.MOST_MEMBERS:
            return ()
        if len({sides[each] for each in asked}) == 1:
            return tuple(n for n, member in enumerate(case.members) if member.is_context)
        codes = self._codes_of(features, sides)
        return proposals.likeliest_pair(asked, sides, self.shapes(features), codes)

    def have_field(self, case: Case, name: str) -> list[bool]:
        """For each member, whether its own layer has this field, as far as is known."""
        known = self._fields if case.has_sides else {}
        return [m.side not in known or name.casefold() in known[m.side] for m in case.members]

    def shapes(self, features: Sequence[Any]) -> Objects:
        """Valid, flat and in metres, which in degrees holds only near the case. None for none."""
        drawn = [QgsGeometry(feature.geometry()) for feature in features]
        for each in drawn:
            each.convertToStraightSegment()
        wkb = objects(None if each.isEmpty() else bytes(each.asWkb()) for each in drawn)
        shapes, crs = shapely.from_wkb(wkb, on_invalid="ignore"), self._layer.crs()
        metre = QgsUnitTypes.fromUnitToUnitFactor(crs.mapUnits(), Qgis.DistanceUnit.Meters)
        points = shapely.get_coordinates(shapes)
        if not len(points) or not np.isfinite(points).all():
            return np.full(len(shapes), None)
        east = math.cos(math.radians(points[0, 1])) if crs.isGeographic() else 1
        flat = shapely.transform(shapes, lambda xy: (xy - points[0]) * [metre * east, metre])
        return shapely.make_valid(flat)

    def nearness(self, case: Case, features: Sequence[Any]) -> tuple[str, list[str]] | None:
        """A label, and for each member how it lies to the others or to the other vintage."""
        if not self._layer.isSpatial() or not 1 < len(features) <= proposals.MOST_MEMBERS:
            return None
        shapes = self.shapes(features)
        sides = np.array([member.side for member in case.members])
        others = sides[:, None] != sides if case.has_sides else ~np.eye(len(sides), dtype=bool)
        others &= ~shapely.is_missing(shapes)[:, None] & ~shapely.is_missing(shapes)
        if self._layer.geometryType() == Qgis.GeometryType.Point:
            far = np.where(others, proposals.distances(shapes), np.inf)
            words = tr("{:,.2f} m from {}")
            cells = [
                words.format(r.min(), letter(r.argmin())) if r.min() < np.inf else "" for r in far
            ]
            return tr("Nearest"), cells
        inside = np.zeros(others.shape)
        rows, columns = (np.flatnonzero(sides != side) for side in (CURRENT, PREVIOUS))
        forth, back = proposals.shares(shapes[rows], shapes[columns])
        inside[np.ix_(rows, columns)], inside[np.ix_(columns, rows)] = forth, back.T
        return tr("Overlap"), list(map(_largest_shares, np.where(others, inside, 0)))

    def _codes_of(self, features: Sequence[Any], sides: Sequence[str]) -> dict[str, list[str]]:
        """The run's key if it had one, else each field that looks like one."""
        if not all(self._keys.values()):
            return {name: _cells(features, name) for name in self._codes}
        keys = (
            [cell_text(row[name]).strip() for name in self._keys[side]]
            for row, side in zip(features, sides, strict=True)
        )
        return {", ".join(self._keys[CURRENT]): ["|".join(k) if any(k) else "" for k in keys]}

    @cached_property
    def _fields(self) -> dict[str, set[str]]:
        layers = self.inputs.layers().items()
        return {side: set(map(str.casefold, each.fields().names())) for side, each in layers}

    @cached_property
    def _sample(self) -> dict[str, list[str]]:
        layers = self.inputs.layers()
        layer = layers.get(CURRENT) or layers.get("")
        rows = {} if layer is None else first_rows(layer, SAMPLE)
        return {name: rows[name] for name in self._present(list(rows)) if name not in OURS}

    @cached_property
    def _codes(self) -> list[str]:
        return proposals.identifying(self._sample)

    @cached_property
    def _keys(self) -> dict[str, list[str]]:
        """By side. A register's own key is taken to have the delivery's fields."""
        keys: dict[str, list[str]] = {}
        for side in (CURRENT, PREVIOUS):
            given = self._values.get(f"{side.upper()}_KEY_FIELD") or keys.get(CURRENT) or []
            keys[side] = self._present(given.split(";") if isinstance(given, str) else given)
        return keys

    def _present(self, names: Sequence[str]) -> list[str]:
        return [name for name in map(str.strip, names) if self._layer.fields().indexOf(name) >= 0]


def _cells(features: Sequence[Any], name: str) -> list[str]:
    return [cell_text(feature[name]).strip() for feature in features]


def _largest_shares(shares: Any) -> str:
    largest = [each for each in np.argsort(-shares)[:3].tolist() if shares[each] >= WORTH_NAMING]
    if not largest:  # a road that swallows a plot has next to nothing of itself in it
        return tr("under {:.0%}").format(WORTH_NAMING) if shares.max() > NOISE else tr("none")
    return ", ".join(tr("{:.0%} in {}").format(shares[n], letter(n)) for n in largest)
