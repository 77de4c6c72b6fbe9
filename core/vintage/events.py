"""The events that a match reports, what decides them, and their colours."""

from ..data.colours import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION, YELLOW

RETAINED, CHANGED, SPLIT, MERGED = "retained", "changed", "split", "merged"
CREATED, RETIRED, AMBIGUOUS, REORGANIZED = "created", "retired", "ambiguous", "reorganized"
EVENTS = (RETAINED, CHANGED, SPLIT, MERGED, CREATED, RETIRED, AMBIGUOUS, REORGANIZED)

BY_ID, BY_OVERLAP, BY_KEY = "stable_id", "overlap", "source_key"
BY_PROXIMITY, BY_REVIEW = "proximity", "manual_review"
DECIDERS = (BY_ID, BY_OVERLAP, BY_KEY, BY_PROXIMITY, BY_REVIEW)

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
}
