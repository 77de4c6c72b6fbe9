manifest_version: "1.0.0"
crs: geodesic
rules:
  - name: same_settlement
    layer: settlements
    blocking_key: []
    spatial: {predicate: dwithin, radius: 50000}
    agreement:
      - {within: 500}
      - {within: 5000}
      - {field: name, normalize: &bare [strip_qualifier, fold_accents, words], weight: 2, both_blank: abstains}
      - {field: name, normalize: *bare, compare: jaro_winkler, min_similarity: 0.85, weight: 2, both_blank: abstains}
      - {field: name, normalize: *bare, compare: token_set, min_similarity: 0.9, both_blank: abstains}
    thresholds: {auto_match: 4, review: 4}
    survivor: &survivor
      - {prefer: feature_id, order: asc}
    merge: &merge {attributes: fill_nulls_from_losers, geometry: keep_survivor}
    transitivity: connected
    on_unresolved: merge_matches
