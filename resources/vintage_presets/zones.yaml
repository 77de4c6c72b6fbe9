# yaml-language-server: $schema=../rules.schema.json
# Districts, tracts, wards and other areas that tile the ground. Figures are moved across these
# links, so geometry is read as strictly as with no preset.

# An official code that is found once in each vintage links its pair nearby, however far the border
# has moved, unless the zone was cut or joined.
key_role: evidence

# A name helps where there is no code:
# match_fields: [name]

# Left out, and so worked out from the layers: tolerance, search_distance.
