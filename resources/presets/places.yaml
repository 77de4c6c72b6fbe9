# Shops, venues and other points of interest, gathered from several sources, anywhere on Earth.
#
# Fields:  name, address, postcode   any of them may be blank, or hold a placeholder such as "N/A"
#          other_names               further names, with semicolons between; used only if you map it
#          category                  such as "school" or "bus stop"; used only if you map it
#          feature_id                unique, and never blank
#
# The closer two records lie, the less alike their names need be. The branches of a chain share a
# name, so only a name that is rare in the layer carries far. That needs a layer of some size: in an
# extract of a few streets every name is rare, and you should remove the votes with max_count: 3.
# For another language, change the ending _en of the normalizers, as LANGUAGE does.
manifest_version: "3.0.0"
crs: auto                            # distances are in metres
optional_fields: [other_names, category]   # blank unless they are mapped, or taken off this list
rules:
  # The surest pairs merge first, so that a doubtful third record cannot hold them up.
  - name: surely_same_place
    layer: places
    blocking_key: []
    spatial: {predicate: dwithin, radius: 200}
    other_names: &listed {of: name, field: other_names}
    agreement: &votes
      # Nearness: up to 29 points.
      - {within: 200, weight: 15}
      - {within: 150, weight: 4}
      - {within: 100, weight: 9}
      - {within: 50}

      # Spelling: up to 23 points. "Corner Deli" is short for "Corner Delicatessen". place_en drops
      # "The" and "Ltd", and neighbourhood a word that most names around hold, such as the town's.
      - {field: name, normalize: &letters [drop_placeholders, fold_accents, casefold_strip_punctuation], weight: 4, both_blank: abstains}
      - {field: name, normalize: *letters, compare: abbreviation, min_similarity: 0.9, weight: 2, both_blank: abstains}
      - {field: name, normalize: &name [drop_placeholders, place_en], neighbourhood: 1000, compare: trigram, min_similarity: 0.5, weight: 6, both_blank: abstains}
      - {field: name, normalize: *name, neighbourhood: 1000, compare: trigram, min_similarity: 0.7, weight: 5, both_blank: abstains}
      - {field: name, normalize: *name, neighbourhood: 1000, compare: jaro_winkler, min_similarity: 0.85, weight: 6, both_blank: abstains}

      # A word in common that no third name close by holds: 14 points. A hotel's name, which its bar
      # and its car park bear too, earns none.
      - {field: name, normalize: *name, neighbourhood: 150, max_holders: 2, compare: rare_words, min_similarity: 0.3, weight: 14, both_blank: abstains}

      # A name of its own: up to 19 points, and 16 more if hardly any other record has it. "Lindow,
      # School" among the stops of Lindow earns none: several things are named after one school.
      - {field: name, normalize: *name, neighbourhood: 1000, max_count: 1000, compare: trigram, min_similarity: 0.2, weight: 7, both_blank: abstains}
      - {field: name, normalize: *name, neighbourhood: 1000, max_count: 1000, compare: trigram, min_similarity: 0.4, weight: 6, both_blank: abstains}
      - {field: name, normalize: *name, neighbourhood: 1000, max_count: 1000, compare: rare_words, min_similarity: 0.7, weight: 6, both_blank: abstains}
      - {field: name, normalize: *name, neighbourhood: 1000, max_count: 3, compare: rare_words, min_similarity: 0.9, weight: 16, both_blank: abstains}

      # One address within the other, in any word order: 7 points.
      - {field: address, normalize: [drop_placeholders, street_en], compare: token_set, min_similarity: 0.9, weight: 7, both_blank: abstains}

      # What is filled in on both sides and differs counts against, however close the points are:
      # the house number; the street, which then never merges unseen; the postcode; and what
      # follows a comma in the name.
      - {field: address, normalize: &number [drop_placeholders, designators], compare: token_set, min_similarity: 1, weight: 0, penalty: 6, both_blank: abstains}
      - {field: address, normalize: &street [drop_placeholders, street_name_en], compare: token_set, min_similarity: 0.6, weight: 0, penalty: 20, on_conflict: review, both_blank: abstains}
      - {field: postcode, normalize: &code [drop_placeholders, casefold_strip_punctuation], compare: abbreviation, min_similarity: 0.82, weight: 0, penalty: 14, both_blank: abstains}
      - {field: name, normalize: [qualifier, fold_accents, words], compare: damerau, min_similarity: 0.9, weight: 0, penalty: 36, both_blank: abstains}

      # Names that each have a word of their own, such as "High School" and "Middle School", never
      # merge unseen. Nor do two categories.
      - {field: name, normalize: *name, compare: words_within, min_similarity: 0.8, weight: 0, on_conflict: review, both_blank: abstains}
      - &category {field: category, normalize: [drop_placeholders, fold_accents, words], weight: 0, on_conflict: review, both_blank: abstains}

      # Tower A is not Tower B, nor is the east gate the west gate, nor the stop "NB" the stop "SB",
      # however alike the rest.
      - {field: name, normalize: [drop_placeholders, place_en, short_words], compare: words_within, min_similarity: 0.8, weight: 0, on_conflict: distinct, both_blank: abstains}
      - {field: name, normalize: siblings_en, compare: token_set, min_similarity: 1, weight: 0, on_conflict: distinct, both_blank: abstains}
    thresholds: {auto_match: 71, review: 71}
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
    spatial: {predicate: dwithin, radius: 600}
    other_names: *listed
    agreement: *votes
    thresholds: {auto_match: 66, review: 66}   # review: 60 also shows the near misses
    survivor: *survivor
    merge: *merge
    on_unresolved: merge_matches

  # One name on one spot, with two addresses, may be a shop on a corner. It may also be two branches
  # that were put at the middle of their town, so a person decides.
  - name: same_name_same_spot
    layer: places
    blocking_key: []
    spatial: {predicate: dwithin, radius: 10}
    other_names: *listed
    agreement:
      - {within: 10, weight: 2}
      - {field: name, normalize: *letters, weight: 2, both_blank: abstains}
      - {field: address, normalize: *street, compare: token_set, min_similarity: 0.6, on_conflict: review, both_blank: abstains}
      - {field: address, normalize: *number, compare: token_set, min_similarity: 1, weight: 0, on_conflict: review, both_blank: abstains}
      - {field: postcode, normalize: *code, weight: 0, on_conflict: review, both_blank: abstains}
      - *category
    thresholds: {auto_match: 4, review: 4}
    survivor: *survivor
    merge: *merge
    on_unresolved: merge_matches

  # Records that are the same in everything are copies, even without a name.
  - name: identical
    layer: places
    blocking_key: []
    spatial: {predicate: equals_exact}
    only_identical: true
    agreement: []
    thresholds: {auto_match: 0, review: 0}
    survivor: *survivor
    merge: *merge
    on_unresolved: merge_matches
