# Towns, villages and districts, as points or outlines, gathered from several gazetteers, anywhere on Earth.
#
# Fields:  name          with or without a qualifier: "Springfield", "Springfield (Ill)",
#                        "Springfield, Illinois"
#          feature_id    unique, and never blank
#
# Gazetteers put one town's point kilometres apart, so the same name is trusted over 50 km. Where
# villages of one name lie closer than that, lower the radius and the first vote.
# For another language, change the ending _en of the normalizers, as LANGUAGE does.
manifest_version: "2.0.0"
crs: auto                            # distances are in metres
rules:
  # A record with no location joins the place that has its whole name, however that is punctuated.
  # This comes first, since a merge hides the names that it absorbs.
  - name: same_name_unlocated
    layer: settlements
    blocking_key: []
    spatial: {predicate: dwithin, radius: 0, unlocated: compare}
    agreement:
      - {field: name, normalize: place_en, both_blank: abstains}
    thresholds: {auto_match: 1, review: 1}
    survivor: &survivor
      - {prefer: has_geometry, order: desc}
      - {prefer: feature_id, order: asc}
    merge: &merge {attributes: fill_nulls_from_losers, geometry: keep_survivor}
    on_unresolved: merge_matches

  - name: same_settlement
    layer: settlements
    blocking_key: []
    spatial: {predicate: dwithin, radius: 50000, unlocated: compare}
    agreement:
      # Nearness: up to 5 points, which is not enough by itself. Outlines that touch are neighbours,
      # so it is their centres that count.
      - &in_reach {within: 50000}
      - &near {within: 5000, between: centres, weight: 2}
      - &nearer {within: 1000, between: centres}
      - &nearest {within: 100, between: centres}

      # The name less its qualifier: 5 points if it is the same, up to 3 if it is alike.
      # place_en makes "Saint" equal to "St", and drops "City of".
      - &same {field: name, normalize: &bare [strip_qualifier, place_en], weight: 2, both_blank: abstains}
      - &alike {field: name, normalize: *bare, compare: jaro_winkler, min_similarity: 0.7, both_blank: abstains}
      - &much_alike {field: name, normalize: *bare, compare: jaro_winkler, min_similarity: 0.85, both_blank: abstains}
      - &contained {field: name, normalize: *bare, compare: token_set, min_similarity: 0.95, both_blank: abstains}
      # The whole name, however it is punctuated, is enough by itself.
      - &whole {field: name, normalize: place_en, weight: 6, both_blank: abstains}

      # Upper Marlow is neither Lower Marlow nor Marlow, and Sector 1 is not Sector 2.
      - &no_sibling {field: name, normalize: [strip_qualifier, siblings_en], on_conflict: distinct, both_blank: agrees}

      # Kingsby, Ohio is not Kingsby, Indiana. For a record with no location, a qualifier that
      # agrees makes up the missing point: "Ill", "Illinois".
      - {field: name, normalize: &qualifier [qualifier, place_en], compare: abbreviation, min_similarity: 1, on_conflict: distinct, both_blank: abstains}
    thresholds: {auto_match: 7, review: 7}   # review: 6 also shows the near misses
    survivor: *survivor
    merge: *merge
    transitivity: connected          # A is like B, and B like C: all three merge
    on_unresolved: merge_matches

  # Close together, two qualifiers may both be right: a county and a country, say.
  - name: same_settlement_nearby
    layer: settlements
    blocking_key: []
    spatial: {predicate: dwithin, radius: 5000, unlocated: compare}
    agreement: [*in_reach, *near, *nearer, *nearest, *same, *alike, *much_alike, *contained, *whole, *no_sibling,
      {field: name, normalize: *qualifier, compare: abbreviation, min_similarity: 1, both_blank: abstains}]
    thresholds: {auto_match: 7, review: 7}
    survivor: *survivor
    merge: *merge
    transitivity: connected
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
