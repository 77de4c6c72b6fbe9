# Cadastral or tax parcels.
#
# Fields:  parcel_number   the source's own code; it may repeat or be blank
#          feature_id      unique, and never blank
#
# An outline alone proves nothing here: the parcels of a condominium are stacked on one. So two
# records merge when outline and number agree, stay apart when their numbers differ, and go to
# review when a number is blank.
manifest_version: "1.0.0"
crs: auto
rules:
  - name: same_parcel
    layer: parcels
    blocking_key: []
    spatial: {predicate: overlap, min_ratio: 0.9}   # each covers 90% of the other
    agreement:
      # both_blank: completes would also merge outlines of which neither has a number.
      - {field: parcel_number, normalize: [strip_leading_zeros, casefold_strip_punctuation], on_conflict: distinct, both_blank: abstains}
    thresholds: {auto_match: 1, review: 0}
    survivor:
      - {prefer: completeness, order: desc}
      - {prefer: feature_id, order: asc}
    merge: {attributes: fill_nulls_from_losers, geometry: keep_survivor}
    on_unresolved: merge_matches     # merge what is sure, and review only the rest
