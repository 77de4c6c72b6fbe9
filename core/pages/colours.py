"""The colours of the map's legends and of the pages.

They are Okabe and Ito's, which stay apart under colour blindness.
"""

from ..vintage import events

ORANGE, SKY, GREEN, YELLOW = "#e69f00", "#56b4e9", "#009e73", "#f0e442"
BLUE, VERMILION, PURPLE = "#0072b2", "#d55e00", "#cc79a7"
BLACK, GREY, PALE = "#222222", "#8c8c8c", "#d0d0d0"

EDITED = "edited"  # retained, with other attributes
EVENT_COLOURS = {
    events.RETAINED: GREY,
    EDITED: YELLOW,
    events.CHANGED: SKY,
    events.SPLIT: ORANGE,
    events.MERGED: BLUE,
    events.CREATED: GREEN,
    events.RETIRED: BLACK,
    events.REORGANIZED: PURPLE,
    events.AMBIGUOUS: VERMILION,
}
