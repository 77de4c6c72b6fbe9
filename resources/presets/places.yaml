# Shops, venues and other points of interest, gathered from several sources, anywhere on Earth.
#
# Fields:  name, address, postcode   any of them may be blank
#          feature_id                unique, and never blank
#
# The closer two records lie, the less alike their names need be. The branches of a chain share a
# name, so only a name that is rare in the layer carries far. That needs a layer of some size: in an
# extract of a few streets every name is rare, and you should remove the vote with max_count.
manifest_version: "1.0.0"
crs: auto                            # distances are in metres
rules:
  # The surest pairs merge first, so that a doubtful third record cannot hold them up.
  - name: surely_same_place
    layer: places
    blocking_key: []
    spatial: {predicate: dwithin, radius: 200}
    agreement: &votes
      # Nearness: up to 7 points.
      - {within: 200, weight: 2}
      - {within: 150}
      - {within: 100, weight: 2}
      - {within: 75, weight: 2}

      # Spelling: up to 8 points. "Corner Deli" is short for "Corner Delicatessen".
      - {field: name, normalize: &words [fold_accents, words], compare: trigram, min_similarity: 0.4, weight: 3, both_blank: abstains}
      - {field: name, normalize: *words, compare: trigram, min_similarity: 0.5, weight: 3, both_blank: abstains}
      - {field: name, normalize: *words, compare: trigram, min_similarity: 0.7, both_blank: abstains}
      - {field: name, normalize: [fold_accents, casefold_strip_punctuation], compare: abbreviation, min_similarity: 0.9, both_blank: abstains}

      # Words: 3 points if the telling ones are shared ("Restaurant" tells little), and 4 more if
      # hardly any other record has that name.
      - {field: name, normalize: *words, compare: rare_words, min_similarity: 0.8, weight: 3, both_blank: abstains}
      - {field: name, normalize: *words, compare: rare_words, min_similarity: 0.9, max_count: 5, weight: 4, both_blank: abstains}

      # One address within the other, in any word order: 2 points.
      - {field: address, normalize: street_en, compare: token_set, min_similarity: 0.95, weight: 2, both_blank: abstains}

      # A postcode says little that nearness does not, so it is only shown in explanations. Give it
      # a weight if your positions are poor.
      - {field: postcode, normalize: casefold_strip_punctuation, weight: 0, both_blank: abstains}

      # Tower A is not Tower B, nor is Gate 1 Gate 2, however alike the rest.
      - {field: name, normalize: designators, compare: token_set, min_similarity: 1, weight: 0, on_conflict: distinct, both_blank: abstains}
    thresholds: {auto_match: 17, review: 17}
    survivor: &survivor
      - {prefer: completeness, order: desc}
      - {prefer: feature_id, order: asc}
    merge: &merge {attributes: fill_nulls_from_losers, geometry: keep_survivor}
    transitivity: connected
    on_unresolved: merge_matches

  # The same votes on what is left, with a lower bar. A record that fits two others which do not fit
  # each other goes to review.
  - name: same_place
    layer: places
    blocking_key: []
    spatial: {predicate: dwithin, radius: 400}
    agreement: *votes
    thresholds: {auto_match: 14, review: 14}   # review: 13 also shows the near misses
    survivor: *survivor
    merge: *merge
    on_unresolved: merge_matches
