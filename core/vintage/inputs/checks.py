"""What can be refused, or warned of, before any geometry is read."""

import re

from ...data.errors import FeatureIdentityError
from ...data.number_wording import listed
from ...data.progress import note, warn
from ...data.table import Table
from ...data.text import as_text
from ...geometry.delivery import require_identifier
from ..outputs.changed_fields import left_behind
from ..refusals import refuse_open_cases
from ..settings.options import CARRY, REFUSE, MatchOptions


def check_inputs(
    previous: Table, current: Table, options: MatchOptions, has_register: bool
) -> None:
    if not has_register and (options.on_open_cases == CARRY or options.on_return != REFUSE):
        raise FeatureIdentityError(
            "PARAMETER_INVALID", "Only a register can carry a case, or reinstate an identifier."
        )
    previous.require(options.previous_fields)
    current.require(options.current_fields)
    refuse_open_cases(previous)
    if not has_register:  # which keeps each vintage with its own fields
        _tell_of_own_fields(previous, current, options)
    if options.previous_id_field:
        require_identifier(
            previous[options.previous_id_field],
            "Name another PREVIOUS_ID_FIELD. A layer is numbered if you name none and it has no "
            "field stable_id. The source's own codes belong in PREVIOUS_KEY_FIELD.",
        )
    if options.current_id_field:
        require_identifier(
            current[options.current_id_field],
            "Clear the copies' values, or name the field as CURRENT_KEY_FIELD instead.",
            blanks_allowed=True,
        )
    if bool(options.previous_key_fields) != bool(options.current_key_fields):
        warn("Only one layer has a key. It is copied to the crosswalk, and settles nothing.")
    if as_text(options.from_vintage) == as_text(options.to_vintage):
        warn("FROM_VINTAGE and TO_VINTAGE are the same. Give each vintage a label of its own.")
    elif _run_backwards(as_text(options.from_vintage), as_text(options.to_vintage)):
        warn(
            f'The labels run backwards: the previous vintage is "{options.from_vintage}" and the '
            f'current one "{options.to_vintage}". Check that the layers are not swapped.'
        )


def _tell_of_own_fields(previous: Table, current: Table, options: MatchOptions) -> None:
    if names := left_behind(previous, current, options):
        note(
            f"These fields of PREVIOUS are left behind: {listed(names)}. To copy them to OUTPUT, "
            "name them in KEEP_FIELDS. If the source has renamed one, say so in RENAMED_FIELDS."
        )
    if names := [name for name in options.keep_fields if current.content.find(name) is not None]:
        note(
            f"CURRENT has {listed(names)} too. In OUTPUT, the kept values have that name, and "
            "those of the delivery have src_ before it."
        )


def _run_backwards(first: str, second: str) -> bool:
    """Only for labels that can be compared: 2024 and 2023, v10 and v9, or two dates."""
    numbers = []
    for label in (first, second):
        parts = re.findall("[0-9]{1,18}", label)
        if len(parts) > 1 and len(parts[0]) <= 2 and len(parts[-1]) == 4:  # the year comes last
            parts = parts[::-1] if "." in label or len(parts) == 2 else parts[-1:]
        elif len(parts) == 1 and re.fullmatch("(19|20)[0-9]{2}([0-9]{2}){1,2}", parts[0]):
            parts = list(filter(None, (parts[0][:4], parts[0][4:6], parts[0][6:])))
        numbers.append(list(map(int, parts)))
    words = [re.sub(r"[\W\d_]+", "", label).casefold() for label in (first, second)]
    shared = min(map(len, numbers))
    if words[0] != words[1]:  # May 2024 and June 2023: only years can be compared
        shared = int(shared > 0 and all(1800 < parts[0] < 2200 for parts in numbers))
    return numbers[0][:shared] > numbers[1][:shared]
