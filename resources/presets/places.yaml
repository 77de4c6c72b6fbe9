# Shops, venues and other points of interest, gathered from several sources. Works anywhere on Earth.
#
# Fields:  name, address, postcode   any of them may be blank
#          feature_id                unique, and never blank
#
# The closer two records lie, the less alike their names need be. Two branches of a chain have the
# same name, so a name carries far only where it is rare in the layer.
manifest_version: "1.0.0"
crs: auto                            # metres; the layer may hold points or outlines
rules:
  - name: same_place
    layer: places
    blocking_key: []
    spatial: {predicate: dwithin, radius: 400}
    agreement:
      - {within: 50}
      - {within: 100}
      - {within: 200}
      - {field: name, normalize: [fold_accents, words], compare: trigram, min_similarity: 0.5, weight: 2, both_blank: abstains}
      - {field: name, normalize: [fold_accents, words], compare: rare_words, min_similarity: 0.6, both_blank: abstains}
      - {field: name, normalize: [fold_accents, casefold_strip_punctuation], compare: levenshtein, min_similarity: 0.8, both_blank: abstains}
      - {field: name, normalize: [fold_accents, words], compare: rare_words, min_similarity: 0.8, max_count: 5, weight: 2, both_blank: abstains}
      - {field: address, normalize: street_en, compare: token_set, min_similarity: 0.95, both_blank: abstains}
      - {field: name, normalize: designators, compare: token_set, min_similarity: 1, weight: 0, on_conflict: distinct}
    thresholds: {auto_match: 6, review: 6}
    survivor:
      - {prefer: completeness, order: desc}
      - {prefer: feature_id, order: asc}
    merge: {attributes: fill_nulls_from_losers, geometry: keep_survivor}
    on_unresolved: merge_matches
