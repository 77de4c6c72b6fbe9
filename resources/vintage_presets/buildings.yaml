# yaml-language-server: $schema=../rules.schema.json
# Building outlines. They are traced anew from other imagery, extended, and cut into parts, so two
# outlines of one building often share little more than half.

# A code that is found once in each vintage links its pair nearby.
key_role: evidence

# Once the sure links are made, a pair, split or merge needs only this share of its ground,
loose_ratio: 0.25
# if it shares this many times more than the next candidate does.
clear_margin: 2

# An address helps where it is known:
# match_fields: [street, number]
# For two surveys that are shifted against each other:
# remove_offset: true
