# yaml-language-server: $schema=../rules.schema.json
# Parcels and other plots of land. A boundary is a legal fact, so geometry is read as strictly as
# with no preset: a plot that was redrawn beyond the tolerance is a case.

# A parcel number that is found once in each vintage links its pair nearby, unless the plot was cut
# or joined. Name it as the key; without one, this only links what has not moved first.
key_role: evidence

# Left out, and so worked out from the layers: tolerance, search_distance.
