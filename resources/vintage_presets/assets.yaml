# yaml-language-server: $schema=../rules.schema.json
# Points that stand for things: hydrants, stops, poles, trees. They are surveyed anew, and moved.

# A code that is found once in each vintage links its pair within search_distance. Left out, that
# is half the usual way from one point to the next.
key_role: evidence

# Of several candidates, the nearest is linked if the next is this many times further away.
clear_margin: 3

# Set match_distance to the accuracy of the worse vintage: it is 2 unless given.
# A name lets a point be followed as far as search_distance:
# match_fields: [name]
