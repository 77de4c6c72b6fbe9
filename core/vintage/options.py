"""All that steers a match, as one frozen value."""

import math
from dataclasses import dataclass

from ..data.errors import FeatureIdentityError
from ..data.text import as_text

DEFAULT_PATTERN = "{vintage}-{n:06}"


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
    retained_ratio: float = 0.98
    changed_ratio: float = 0.80
    part_of_ratio: float = 0.90
    tolerance: float | None = None  # None is worked out from the layers, and is not 0
    match_distance: float = 2.0
    allow_offset: bool = False
    max_retired_share: float = 0.25
    id_pattern: str = DEFAULT_PATTERN

    def __post_init__(self) -> None:
        if faults := self._faults():
            raise FeatureIdentityError("PARAMETER_INVALID", " ".join(faults))

    def _faults(self) -> list[str]:
        faults = [
            f"{name.upper()} is blank. Give the vintage a label, such as its year."
            for name in ("from_vintage", "to_vintage")
            if not as_text(getattr(self, name))
        ]
        faults += [
            f"{name.upper()} is {getattr(self, name)}. Give a share from 0.5 to 1."
            for name in ("retained_ratio", "changed_ratio", "part_of_ratio")
            if not 0.5 <= getattr(self, name) <= 1
        ]
        if self.changed_ratio > self.retained_ratio:
            faults.append("CHANGED_RATIO is above RETAINED_RATIO. Lower it, or raise the other.")
        if not 0 <= self.max_retired_share <= 1:
            faults.append(f"MAX_RETIRED_SHARE is {self.max_retired_share}. Give one from 0 to 1.")
        if self.tolerance is not None and not 0 <= self.tolerance < math.inf:
            faults.append(f"TOLERANCE is {self.tolerance}. Give 0 or more, or leave it empty.")
        if not 0 <= self.match_distance < math.inf:
            faults.append(f"MATCH_DISTANCE is {self.match_distance}. Give 0 or more.")
        counts = len(self.previous_key_fields), len(self.current_key_fields)
        if all(counts) and counts[0] != counts[1]:
            faults.append(
                f"PREVIOUS_KEY_FIELD names {counts[0]} fields and CURRENT_KEY_FIELD {counts[1]}. "
                "Name the same parts of the key on both sides, in the same order."
            )
        return faults
