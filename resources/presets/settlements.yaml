# Towns, villages and districts as points, gathered from several gazetteers, anywhere on Earth.
#
# Fields:  name          with or without a qualifier: "Springfield", "Springfield (Ill)",
#                        "Springfield, Illinois"
#          feature_id    unique, and never blank
#
# Gazetteers put one town's point kilometres apart, so the same name is trusted over 50 km. Where
# villages of one name lie closer than that, lower the radius and the first vote.
manifest_version: "1.0.0"
crs: geodesic                        # metres on the ellipsoid
rules:
  - name: same_settlement
    layer: settlements
    blocking_key: []
    spatial: {predicate: dwithin, radius: 50000, unlocated: compare}
    agreement:
      # Nearness: up to 5 points, which is not enough by itself.
      - {within: 50000}
      - {within: 5000, weight: 2}
      - {within: 1000}
      - {within: 100}

      # The name less its qualifier: 5 points if it is the same, up to 3 if it is alike.
      # street_en makes "Saint", "Mount" and "North" equal to "St", "Mt" and "N".
      - {field: name, normalize: &bare [strip_qualifier, street_en], weight: 2, both_blank: abstains}
      - {field: name, normalize: *bare, compare: jaro_winkler, min_similarity: 0.7, both_blank: abstains}
      - {field: name, normalize: *bare, compare: jaro_winkler, min_similarity: 0.85, both_blank: abstains}
      - {field: name, normalize: *bare, compare: token_set, min_similarity: 0.9, both_blank: abstains}

      # For a record with no location, the qualifier makes up the missing point: "Ill", "Illinois".
      - {field: name, normalize: &qualifier [qualifier, street_en], compare: abbreviation, min_similarity: 1, both_blank: abstains}
      # The whole name, however it is punctuated, is enough by itself.
      - {field: name, normalize: street_en, weight: 6, both_blank: abstains}

      # North and South Haven are two places, and so are Sector 1 and Sector 2.
      - {field: name, normalize: [strip_qualifier, street_en, designators], weight: 0, on_conflict: distinct, both_blank: abstains}
    thresholds: {auto_match: 6, review: 6}   # review: 5 also shows the near misses
    survivor: &survivor
      - {prefer: has_geometry, order: desc}
      - {prefer: feature_id, order: asc}
    merge: &merge {attributes: fill_nulls_from_losers, geometry: keep_survivor}
    transitivity: connected          # A is like B, and B like C: all three merge
    on_unresolved: merge_matches

  # A record that has no location and is still alone joins the one place of its name. If there are
  # several, or the qualifiers differ, a person decides.
  - name: only_namesake
    layer: settlements
    blocking_key: []
    spatial: {predicate: dwithin, radius: 0, unlocated: compare}
    agreement:
      - {field: name, normalize: *bare, both_blank: abstains}
      - {field: name, normalize: *qualifier, compare: abbreviation, min_similarity: 1, weight: 0, on_conflict: review, both_blank: abstains}
    thresholds: {auto_match: 1, review: 1}
    survivor: *survivor
    merge: *merge
    on_unresolved: merge_matches
