"""The fields that tell which feature is which: the source's key, and fields such as a name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...data.arrays import Ints, Mask, Objects, matching_rows
from ...data.progress import checkpoint
from ...data.table import Column, Kind
from ...data.text import shared_codes
from ..measure.base import MIN_SAMPLE
from .clear_pairs import ClearPairs

FEWEST_PAIRS = 10  # that have a value, to say anything about a field
AGREEMENT = 0.7  # of the clear pairs, at least, have the same value at both ends
NEARLY_UNIQUE = 0.9  # distinct values for each feature that has one
BY_CHANCE = 0.1  # of neighbours, at most, have the same value in a field that identifies
COMMON = 0.05  # a field whose values meet more often than this is a category, such as a species
NEARBY = 4  # times the usual way between places, within which a code or name has stayed nearby
_SPARSE = 10  # times as many possible numbers as features
_UUID = re.compile(r"\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?", re.IGNORECASE)
_MEASURED = re.compile(r"-?[0-9]+[.,][0-9]{3,}(e.*)?|[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}(\W.*|T.*)?")


@dataclass(frozen=True, eq=False)
class SharedField:
    """A field that both vintages have, as the clear pairs show it."""

    old: Column
    new: Column
    clear: ClearPairs

    def _texts(self, features: Ints, is_new: bool) -> Objects:
        return (self.new if is_new else self.old).text.values(self.clear.features.rows[features])

    @cached_property
    def _values(self) -> Objects:
        """Of the previous end of each clear pair."""
        return self._texts(self.clear.old, is_new=False)

    @cached_property
    def _sample(self) -> Objects:
        """Enough of the filled values to tell what form they have."""
        return self._values[self._values != ""][:100]

    @cached_property
    def _by_pair(self) -> tuple[Mask, Mask]:
        """Whether both ends of each clear pair have a value, and whether it is the same one."""
        clear, values = self.clear, self._values
        placed = np.flatnonzero(clear.places >= 0)
        pairs, members = matching_rows(clear.new, clear.places[placed])
        others = self._texts(placed[members], is_new=True)
        # Where features are stacked, the value need only be somewhere in the other stack.
        filled = np.bincount(pairs, (values[pairs] != "") & (others != ""), len(clear)) > 0
        agrees = np.bincount(pairs, values[pairs] == others, len(clear)) > 0
        return filled, agrees

    @cached_property
    def agreement(self) -> float:
        """The share of the clear pairs with values that have the same one. 0 if they are few."""
        filled, agrees = self._by_pair
        return float(agrees[filled].mean()) if filled.sum() >= FEWEST_PAIRS else 0.0

    @cached_property
    def survival(self) -> float:
        """The agreement among the clear pairs whose geometry was edited. 1 if there is none."""
        (filled, agrees), hashes = self._by_pair, self.clear.features.shape_hashes
        edited = filled & (hashes[self.clear.old] != hashes[self.clear.new])
        return float(agrees[edited].mean()) if edited.any() else 1.0

    @property
    def worth(self) -> float:
        """How much it can tell. A code made from the coordinates is lost when it is needed."""
        told = (self.agreement + self.survival - self.by_chance) * self.uniqueness * self.filled
        return told * (0.9 if self.may_be_amount or self.holds_uuids else 1)

    @property
    def holds_uuids(self) -> bool:
        """Nobody cites such a code, and the next export may well make it anew."""
        return all(map(_UUID.fullmatch, self._sample))

    @cached_property
    def may_be_amount(self) -> bool:
        """Whether it holds numbers with wide gaps between them, as a population does."""
        if not self.old.field.kind.numeric:
            return False
        numbers = self._values[self._values != ""].astype(float)
        return bool(len(numbers) and np.ptp(numbers) > _SPARSE * len(self.old))

    @cached_property
    def filled(self) -> float:
        """The share of the features that have a value, in the vintage where fewer do."""
        return min(float(np.mean(~column.text.blank)) for column in (self.old, self.new))

    @cached_property
    def uniqueness(self) -> float:
        """Distinct values for each feature that has one, in the vintage where they are fewer."""
        counts = (np.bincount(column.text.codes + 1)[1:] for column in (self.old, self.new))
        return min(int(np.count_nonzero(each)) / max(int(each.sum()), 1) for each in counts)

    @cached_property
    def by_chance(self) -> float:
        """The share of neighbours with values that have the same one."""
        beside = self.clear.neighbours
        own, others = self._values[beside >= 0], self._texts(beside[beside >= 0], is_new=True)
        filled = (own != "") & (others != "")
        return float((own == others)[filled].mean()) if filled.sum() >= FEWEST_PAIRS else 1.0

    @cached_property
    def commonness(self) -> float:
        """The chance that two features anywhere have the same value."""
        counts = np.bincount(self.new.text.codes + 1)[1:].astype(float)
        return float(np.sum(counts * (counts - 1)) / max(counts.sum() * (counts.sum() - 1), 1))

    @cached_property
    def is_measured(self) -> bool:
        """Whether it holds coordinates, areas or dates, which follow a feature's edits."""
        values = self._sample
        if self.may_be_amount and self.survival < 0.5:
            return True
        if Kind.REAL in (self.old.field.kind, self.new.field.kind):
            return any("." in value for value in values)
        return 2 * sum(bool(_MEASURED.fullmatch(value)) for value in values) > len(values)

    @property
    def holds_codes(self) -> bool:
        """Whether its values are codes, such as 12-34 or FRA, and not names."""
        values = self._sample
        return 2 * sum(map(_is_code, values)) > len(values)

    @property
    def is_running_number(self) -> bool:
        """Whether each vintage is numbered without a gap, as an export numbers its rows."""
        if self.uniqueness < NEARLY_UNIQUE:
            return False
        for column in (self.old, self.new):
            if not all(map(str.isdecimal, texts := column.text.values())):
                return False
            if max(map(int, texts)) - min(map(int, texts)) != len(texts) - 1:
                return False
        return True

    @property
    def has_slid(self) -> bool:
        """Whether it is a running number, and a deleted row has moved all later values one way."""
        if self.agreement == 1 or not self.is_running_number:
            return False
        differ = ~self._by_pair[1]
        after = self._texts(self.clear.new[differ], is_new=True)
        rose = [int(new) > int(old) for old, new in zip(self._values[differ], after, strict=True)]
        return not 0.4 < np.mean(rose) < 0.6  # numbers that were swapped go both ways

    def lasting(self) -> tuple[Ints, Ints]:
        """The previous and the current feature of each value that is found once on each side."""
        features = self.clear.features
        codes = features.joined(*shared_codes(self.old.text, self.new.text))
        sought = np.zeros(codes.max(initial=0) + 2, bool)
        sought[codes[self.clear.sampled]] = True
        members = np.flatnonzero(sought[codes])
        return features.once_on_each_side(members, codes[members])


def _is_code(text: str) -> bool:
    if " " in text:
        return 2 * sum(map(str.isalpha, text)) < len(text.replace(" ", ""))
    return text.isupper() or any(map(str.isdigit, text))


def shared_fields(clear: ClearPairs, passed_over: str | None) -> Iterator[SharedField]:
    """The fields of texts or numbers that both vintages have, in the order of their names."""
    previous, current = (
        side.delivery.table.content for side in (clear.features.previous, clear.features.current)
    )
    for new in sorted(current.columns, key=lambda column: column.name):
        old = previous.find(new.name)
        if old is None or new.name.casefold() == (passed_over or "").casefold():
            continue
        if all(c.field.kind is Kind.TEXT or c.field.kind.numeric for c in (old, new)):
            yield SharedField(old, new, clear)
        checkpoint()


def agreeing_fields(clear: ClearPairs, passed_over: str | None) -> list[SharedField]:
    """Those in which most clear pairs agree, less measurements and row numbers."""
    return [
        field
        for field in shared_fields(clear, passed_over)
        if field.agreement >= AGREEMENT and not field.is_measured and not field.has_slid
    ]


def paired_by_code(clear: ClearPairs, passed_over: str | None) -> ClearPairs | None:
    """The pairs of a code that stays nearby, for points too dense and noisy to have clear pairs."""
    for field in shared_fields(clear, passed_over):
        if field.uniqueness < NEARLY_UNIQUE or field.is_running_number:
            continue
        old, new = field.lasting()
        placed = (clear.places[old] == old) & (clear.places[new] == new)
        old, new = old[placed], new[placed]
        gaps = clear.working_crs.distances(clear.middles[old], clear.middles[new])
        near = gaps <= NEARBY * clear.spacing
        if near.sum() >= max(MIN_SAMPLE, AGREEMENT * len(clear.sampled)):
            rows = np.flatnonzero(near)[np.argsort(old[near])]
            unknown = np.full(len(rows), -1)
            pairs = replace(
                clear, old=old[rows], new=new[rows], neighbours=unknown, correspond=True
            )
            field = replace(field, clear=pairs)
            if field.holds_codes and not field.is_measured:
                return pairs
    return None


def source_key(fields: list[SharedField]) -> SharedField | None:
    """The code that most features have, that is nearly unique, and that agrees most often."""
    keys = [
        f for f in fields if f.holds_codes and f.filled >= 0.5 and f.uniqueness >= NEARLY_UNIQUE
    ]
    return max(keys, key=lambda field: field.worth, default=None)


def identifying_field(fields: list[SharedField]) -> SharedField | None:
    """The field, such as a name, in which a feature agrees with itself and not with neighbours."""
    telling = [f for f in fields if f.by_chance < BY_CHANCE and f.commonness < COMMON]
    return max(telling, key=lambda field: field.worth, default=None)
