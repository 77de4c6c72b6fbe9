# yaml-language-server: $schema=../rules.schema.json
# Centrelines of roads, paths, rails and streams. They are redrawn to the side, lengthened,
# shortened and cut anew.

# A code that is found once in each vintage links its pair nearby.
key_role: evidence

# Once the sure links are made, a pair, split or merge needs only this share of its length,
loose_ratio: 0.6
# if it shares this many times more than the next candidate does. What is left is then compared at
# 2, 4 and 8 times match_distance, where the lines are long enough for that to mean something.
clear_margin: 2

# A name helps where it is known:
# match_fields: [name]
