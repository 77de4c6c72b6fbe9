"""The colours of the map's legends and of the pages.

They are Okabe and Ito's, which stay apart under colour blindness.
"""

ORANGE, SKY, GREEN, YELLOW = "#e69f00", "#56b4e9", "#009e73", "#f0e442"
BLUE, VERMILION, PURPLE = "#0072b2", "#d55e00", "#cc79a7"
BLACK, GREY, PALE = "#222222", "#8c8c8c", "#d0d0d0"
