# Streets, pipes, streams and other lines that were digitized or loaded twice.
#
# Fields:  name          or any other label; may be blank
#          feature_id    unique, and never blank
#
# Two lines merge when they run the same course from end to end, in either direction. Lines that
# meet, cross or share only a stretch stay apart. If direction has a meaning in your layer, as for
# one-way streets drawn on one axis, use predicate: equals_exact.
manifest_version: "1.0.0"
crs: auto                            # distances are in metres
rules:
  - name: same_line
    layer: lines
    blocking_key: []
    spatial: {predicate: equals, tolerance: 0.1}   # keep it below the gap between parallel lines
    agreement:
      # The course is enough. Two different names, as of two pipes in one trench, go to review.
      - {field: name, normalize: street_en, weight: 0, on_conflict: review}
    thresholds: {auto_match: 0, review: 0}
    survivor:
      - {prefer: completeness, order: desc}
      - {prefer: feature_id, order: asc}
    merge: {attributes: fill_nulls_from_losers, geometry: keep_survivor}
    on_unresolved: merge_matches     # merge what is sure, and review only the rest
