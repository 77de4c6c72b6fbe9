# Towns, villages and districts, as points or outlines, gathered from several gazetteers, anywhere on Earth.
#
# Fields:  name          with or without a qualifier: "Springfield", "Springfield (Ill)",
#                        "Springfield, Illinois"
#          other_names   further names, with semicolons between; used only if you map it
#          feature_id    unique, and never blank
#
# Two records of one name merge if no other settlement lies between them, up to 50 km apart. Names
# that each have a word of their own, such as Upper Marlow and Lower Marlow, stay apart.
# For another language, change the ending _en of the normalizers, as LANGUAGE does.
manifest_version: "3.0.0"
crs: auto                            # distances are in metres
optional_fields: [other_names]       # blank unless it is mapped, or taken off this list
rules:
  # A record with no location joins the place that has its whole name, however that is punctuated.
  # drop_placeholders makes a blank of "Unknown". place_en makes "Saint" equal to "St", and drops
  # "City of".
  - name: same_name_unlocated
    layer: settlements
    blocking_key: []
    spatial: {predicate: dwithin, radius: 0, unlocated: compare}
    other_names: &listed {of: name, field: other_names}
    agreement:
      - {field: name, normalize: &whole [drop_placeholders, place_en], both_blank: abstains}
    thresholds: {auto_match: 1, review: 1}
    survivor: &survivor
      - {prefer: has_geometry, order: desc}
      - {prefer: feature_id, order: asc}
    merge: &merge {attributes: fill_nulls_from_losers, geometry: keep_survivor}
    on_unresolved: merge_matches

  # Gazetteers put one town's point kilometres apart, so the same name is trusted far.
  - name: same_settlement
    layer: settlements
    blocking_key: []
    spatial: {predicate: dwithin, radius: 50000, unlocated: compare}
    other_names: *listed
    agreement:
      # The name less its qualifier must be the same, and no other settlement may lie between.
      - {field: name, normalize: &bare [drop_placeholders, strip_qualifier, place_en], weight: 4, both_blank: abstains}
      - {field: name, normalize: *bare, nothing_between: true, weight: 0, on_conflict: distinct, both_blank: abstains}

      # One more point is needed. Up to 10 km, nearness gives it. Further apart, there must be no
      # other settlement around either.
      - {within: 10000}
      - {field: name, normalize: *bare, alone_within: 25000, both_blank: abstains}

      # Kingsby, Ohio is not Kingsby, Indiana. But "Ill" is short for "Illinois", which gives the
      # point to a record with no location too.
      - {field: name, normalize: &qualifier [qualifier, place_en], compare: abbreviation, min_similarity: 1, on_conflict: distinct, both_blank: abstains}
    thresholds: {auto_match: 5, review: 5}
    survivor: *survivor
    merge: *merge
    transitivity: connected          # A is like B, and B like C: all three merge
    on_unresolved: merge_matches

  # Close together, the names may differ a little. A record now also answers to the names that it
  # absorbed.
  - name: same_settlement_nearby
    layer: settlements
    blocking_key: []
    spatial: {predicate: dwithin, radius: 5000}
    other_names: &all_names {of: name, field: other_names, absorbed: true}
    agreement:
      # Nearness: up to 4 points. Outlines that touch are neighbours, so their centres count.
      - {within: 5000, between: centres}
      - {within: 1000, between: centres}
      - {within: 100, between: centres, weight: 2}

      # No word of one name may be missing from the other, but for its spelling: 2 points.
      - {field: name, normalize: *bare, compare: words_within, min_similarity: 0.75, nothing_between: true, weight: 2, on_conflict: distinct, both_blank: abstains}
      # The same words, or a slip of the pen: 2 points. The same name: 1 more.
      - {field: name, normalize: *bare, compare: same_words, min_similarity: 0.83, weight: 2, both_blank: abstains}
      - {field: name, normalize: *bare, both_blank: abstains}
      # The same whole name, however it is punctuated, is enough.
      - {field: name, normalize: *whole, weight: 3, both_blank: abstains}
      # A name inside another counts only far from other settlements: Parma Heights is not Parma.
      - {field: name, normalize: *bare, compare: words_within, min_similarity: 1, alone_within: 20000, weight: 2, both_blank: abstains}

      # Two qualifiers may both be right, as a county and a country are. They may also tell twin
      # towns apart, so a person decides.
      - {field: name, normalize: *qualifier, compare: abbreviation, min_similarity: 1, weight: 0, on_conflict: review, both_blank: abstains}

      # Little Marlow is not Marlow, however lonely the two. So this point is needed.
      - {field: name, normalize: [strip_qualifier, siblings_en], on_conflict: distinct, both_blank: agrees}
    thresholds: {auto_match: 7, review: 7}
    survivor: *survivor
    merge: *merge
    transitivity: connected
    on_unresolved: merge_matches

  # A record that has no location and is still alone joins the one place of its name. If there are
  # several, or that place is known only under another qualifier, a person decides.
  - name: only_namesake
    layer: settlements
    blocking_key: []
    spatial: {predicate: dwithin, radius: 0, unlocated: compare}
    other_names: *all_names
    agreement:
      - {field: name, normalize: *bare, both_blank: abstains}
      - {field: name, normalize: *qualifier, compare: abbreviation, min_similarity: 1, weight: 0, on_conflict: review, both_blank: abstains}
    thresholds: {auto_match: 1, review: 1}
    survivor: *survivor
    merge: *merge
    on_unresolved: quarantine_group
