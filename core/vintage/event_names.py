"""The events that a match reports, what decides them, their colours and their `event_id`."""

import numpy as np

from ..data.arrays import Hashes, Objects, objects
from ..data.colours import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION, YELLOW
from ..data.digest import group_hashes, labels, mix, text_hashes

RETAINED, CHANGED, SPLIT, MERGED = "retained", "changed", "split", "merged"
CREATED, RETIRED, AMBIGUOUS, REORGANIZED = "created", "retired", "ambiguous", "reorganized"
ANNEXED, DETACHED, REINSTATED = "annexed", "detached", "reinstated"
EVENTS = (
    RETAINED,
    CHANGED,
    SPLIT,
    MERGED,
    CREATED,
    RETIRED,
    AMBIGUOUS,
    REORGANIZED,
    ANNEXED,
    DETACHED,
    REINSTATED,
)

BY_ID, BY_OVERLAP, BY_KEY = "stable_id", "overlap", "source_key"
BY_PROXIMITY, BY_REVIEW, BY_VOTES = "proximity", "manual_review", "attributes"
BY_POLICY = "policy"
DECIDERS = (BY_ID, BY_OVERLAP, BY_KEY, BY_PROXIMITY, BY_REVIEW, BY_VOTES, BY_POLICY)

# The evidence of a link that a register measured anew, from the shape in its latest vintage.
AS_COMMITTED = "Compared with its shape in the latest vintage."

RENUMBERED, RECYCLED, OUTLIVED = "renumbered", "recycled", "outlived"
FINDINGS = (RENUMBERED, RECYCLED, OUTLIVED)

EDITED = "edited"  # retained, with other attributes
EVENT_COLOURS = {
    RETAINED: GREY,
    EDITED: YELLOW,
    CHANGED: SKY,
    SPLIT: ORANGE,
    MERGED: BLUE,
    CREATED: GREEN,
    RETIRED: BLACK,
    REORGANIZED: PURPLE,
    AMBIGUOUS: VERMILION,
    # There are no more colours that all can tell apart. Each has its relative's, and its own shape.
    ANNEXED: BLUE,
    DETACHED: ORANGE,
    REINSTATED: GREEN,
}


def kept_event_ids(identifiers: Objects, from_vintage: str, to_vintage: str) -> Objects:
    """The `event_id` of features that keep these identifiers, which follows from nothing else."""
    count = len(identifiers)
    hashes = group_hashes(text_hashes(identifiers), np.arange(count), count)
    return event_ids(hashes, from_vintage, to_vintage)


def event_ids(hashes: Hashes, from_vintage: str, to_vintage: str) -> Objects:
    """The `event_id` of each event, from the hash of its members and the two labels."""
    return labels("e", mix(hashes + text_hashes(objects([f"{from_vintage}\n{to_vintage}"]))))
