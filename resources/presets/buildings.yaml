# Building outlines, as when two surveys were loaded into one layer.
#
# Fields:  address       or any other label, such as a name or a register number; may be blank
#          feature_id    unique, and never blank
#
# Each outline must cover the stated share of the other, so neighbours that share a wall, and a
# building and its parts, stay apart.
manifest_version: "2.0.0"
crs: auto
rules:
  # Nearly the same outline is enough, unless the addresses differ. "7" is within "7 Elm Road".
  - name: same_outline
    layer: buildings
    blocking_key: []
    spatial: {predicate: overlap, min_ratio: 0.9}
    agreement:
      - {field: address, normalize: street_en, compare: token_set, min_similarity: 1, weight: 0, on_conflict: distinct}
    thresholds: {auto_match: 0, review: 0}
    survivor: &survivor
      - {prefer: completeness, order: desc}
      - {prefer: feature_id, order: asc}
    merge: &merge {attributes: fill_nulls_from_losers, geometry: keep_survivor}
    on_unresolved: merge_matches

  # Of what is left, outlines that share most of their ground merge too. Two different addresses, or
  # an outline that fits two others, go to review.
  - name: overlapping_outline
    layer: buildings
    blocking_key: []
    spatial: {predicate: overlap, min_ratio: 0.55}
    agreement:
      - {field: address, normalize: street_en, compare: token_set, min_similarity: 1, weight: 0, on_conflict: review}
    thresholds: {auto_match: 0, review: 0}
    survivor: *survivor
    merge: *merge
    on_unresolved: merge_matches
