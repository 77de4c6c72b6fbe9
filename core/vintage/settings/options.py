"""All that steers a match, as one frozen value."""

import math
from dataclasses import dataclass, fields
from typing import Any

from ...data.errors import FeatureIdentityError
from ...data.text import as_text
from ...rules.manifest_writer import vote_entry
from ...rules.rule import Vote

DEFAULT_PATTERN = "{vintage}-{n:06}"
HINT, EVIDENCE = KEY_ROLES = ("hint", "evidence")  # dialogs store a position: only append
REVIEW, REORGANIZE, CARRY = ON_OPEN_CASES = ("review", "reorganize", "carry")
REFUSE, REINSTATE = ON_RETURN = ("refuse", "reinstate")
RANGES = {  # the lowest and the highest value of each number
    "match_distance": (0, math.inf),
    "search_distance": (0, math.inf),
    "tolerance": (0, math.inf),
    "retained_ratio": (0.5, 1),
    "changed_ratio": (0.5, 1),
    "part_of_ratio": (0.5, 1),
    "loose_ratio": (0.1, 1),
    "clear_margin": (1.5, math.inf),
    "match_score": (0, math.inf),
    "max_retired_share": (0, 1),
}
NO_PRESET, AUTO = "none", "auto"
KEY = "key"  # among `WORKABLE`, it stands for the key fields of both vintages
WORKABLE = (  # the settings that the layers themselves can show
    *(KEY, "match_fields", "key_role", "loose_ratio", "clear_margin"),
    *("match_distance", "search_distance", "tolerance"),
)
_NO_PARAMETERS = ("preset", "lasting", "findings")  # the report has a column for each


@dataclass(frozen=True)
class MatchOptions:
    """The parameters of `matchvintages`, in lower case. Distances are in the run's units."""

    from_vintage: str
    to_vintage: str
    crs: str | None = None  # None measures in metres, in a CRS that fits the previous layer
    previous_id_field: str | None = None
    current_id_field: str | None = None
    previous_key_fields: tuple[str, ...] = ()
    current_key_fields: tuple[str, ...] = ()
    compare_fields: tuple[str, ...] = ()
    keep_fields: tuple[str, ...] = ()
    renamed_fields: tuple[tuple[str, str], ...] = ()  # pairs of an old and a new name
    retained_ratio: float = 0.98
    changed_ratio: float = 0.80
    part_of_ratio: float = 0.90
    tolerance: float | None = None  # None is worked out from the layers, and is not 0
    match_distance: float = 2.0
    allow_offset: bool = False
    max_retired_share: float = 0.25
    id_pattern: str = DEFAULT_PATTERN
    match_fields: tuple[Vote, ...] = ()
    match_score: float | None = None  # None takes every vote
    key_role: str = HINT
    search_distance: float | None = None  # None is worked out from the layers
    remove_offset: bool = False
    loose_ratio: float | None = None  # None leaves out the loose pass for lines and polygons
    clear_margin: float | None = None  # None never prefers one candidate to another
    code_continues: bool = False
    on_open_cases: str = REVIEW  # a match treats `carry` as `review`; the register then commits
    on_return: str = REFUSE  # needs a register, which knows what was retired
    preset: str = NO_PRESET
    worked_out: tuple[str, ...] = ()  # those of `WORKABLE` that the user left to `set_up`
    findings: str = ""  # what `set_up` found, in sentences
    # What a register is to remember for its next vintage, by the names of a rules file.
    lasting: tuple[tuple[str, Any], ...] = ()

    def __post_init__(self) -> None:
        if faults := self._faults():
            raise FeatureIdentityError("PARAMETER_INVALID", " ".join(faults))

    @property
    def is_key_found(self) -> bool:
        """Whether the key is left to `set_up`. No `case_id` or identifier rests on such a key."""
        return KEY in self.worked_out

    @property
    def given_search_distance(self) -> float | None:
        return None if "search_distance" in self.worked_out else self.search_distance

    @property
    def voting_fields(self) -> list[str]:
        names = (name for vote in self.match_fields for name in (vote.field, vote.followed_by))
        return [name for name in dict.fromkeys(names) if name]

    @property
    def previous_fields(self) -> list[str]:
        """The fields that the settings name on the previous layer, as that layer names them."""
        old_names = {new.casefold(): old for old, new in self.renamed_fields}
        shared = (old_names.get(name.casefold(), name) for name in self._named(None, ()))
        own = (self.previous_id_field, *self.previous_key_fields, *self.keep_fields)
        return [*filter(None, own), *shared]

    @property
    def current_fields(self) -> list[str]:
        return self._named(self.current_id_field, self.current_key_fields)

    def _named(self, id_field: str | None, key_fields: tuple[str, ...]) -> list[str]:
        names = (id_field, *key_fields, *self.compare_fields, *self.voting_fields)
        return [name for name in names if name]

    def parameters(self) -> dict[str, Any]:
        """What goes into `run_id` and the report, by parameter. 2 and 2.0 are the same distance."""
        values = {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if field.name not in _NO_PARAMETERS
        }
        values["match_fields"] = [vote_entry(vote) for vote in self.match_fields]
        return {
            name.upper().replace("KEY_FIELDS", "KEY_FIELD"): float(value)
            if type(value) is int
            else value
            for name, value in values.items()
        }

    def _faults(self) -> list[str]:
        faults = [
            f"{name.upper()} is blank. Give the vintage a label, such as its year."
            for name in ("from_vintage", "to_vintage")
            if not as_text(getattr(self, name))
        ]
        for name, (least, most) in RANGES.items():
            value = getattr(self, name)
            if value is not None and not (least <= value <= most and math.isfinite(value)):
                wanted = f"a share from {least:g} to 1" if most == 1 else f"{least:g} or more"
                faults.append(f"{name.upper()} is {value}. Give {wanted}.")
        if self.changed_ratio > self.retained_ratio:
            faults.append("CHANGED_RATIO is above RETAINED_RATIO. Lower it, or raise the other.")
        if self.on_open_cases not in ON_OPEN_CASES:
            faults.append(
                f'ON_OPEN_CASES is "{self.on_open_cases}". Give {REVIEW}, {REORGANIZE} or {CARRY}.'
            )
        if self.on_return not in ON_RETURN:
            faults.append(f'ON_RETURN is "{self.on_return}". Give {REFUSE} or {REINSTATE}.')
        if self.key_role not in KEY_ROLES:
            faults.append(f'KEY_ROLE is "{self.key_role}". Give {HINT} or {EVIDENCE}.')
        if self.match_fields and not any(vote.field and vote.weight for vote in self.match_fields):
            faults.append("MATCH_FIELDS has no vote on a field that has any weight. Add one.")
        top = sum(vote.weight for vote in self.match_fields)
        if self.match_score is not None and not 0 < self.match_score <= top + 1e-9:
            faults.append(
                f"MATCH_SCORE is {self.match_score:g}, and the votes of MATCH_FIELDS add up to "
                f"{top:g}. Give a score above 0 that they can reach, or leave it empty."
            )
        counts = len(self.previous_key_fields), len(self.current_key_fields)
        if all(counts) and counts[0] != counts[1]:
            faults.append(
                f"PREVIOUS_KEY_FIELD names {counts[0]} fields and CURRENT_KEY_FIELD {counts[1]}. "
                "Name the same parts of the key on both sides, in the same order."
            )
        return faults
