"""The `event_id`, which derives from an event's members and the two vintages."""

import numpy as np

from ..data.arrays import Hashes, Objects, objects
from ..data.digest import group_hashes, labels, mix, text_hashes


def kept_event_ids(identifiers: Objects, from_vintage: str, to_vintage: str) -> Objects:
    """The `event_id` of features that keep these identifiers, which follows from nothing else."""
    count = len(identifiers)
    hashes = group_hashes(text_hashes(identifiers), np.arange(count), count)
    return event_ids(hashes, from_vintage, to_vintage)


def event_ids(hashes: Hashes, from_vintage: str, to_vintage: str) -> Objects:
    return labels("e", mix(hashes + text_hashes(objects([f"{from_vintage}\n{to_vintage}"]))))
