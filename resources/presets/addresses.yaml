# Address points.
#
# Fields:  street_name, house_number
#          number_suffix      the "A" of 12A, where the layer keeps it apart from the number
#          street_type        "Street" or "Ave", where the layer keeps it apart from the name
#          unit_designator    the flat or suite
#          postcode
#          feature_id         unique, and never blank
#
# Two records merge when number, suffix and unit are the same, and the street is the same but for a
# slip of the pen. Neighbours, the flats of one house, and a house and its flats all stay apart.
# For another language, change the ending _en of the normalizers, as LANGUAGE does.
manifest_version: "3.0.0"
crs: auto                            # distances are in metres
optional_fields: [street_type]       # blank unless it is mapped, or taken off this list
rules:
  - name: same_address
    layer: addresses
    blocking_key: []                 # not the postcode: a copy may lack it
    spatial: {predicate: dwithin, radius: 10}
    agreement:
      # Both must agree: the other votes cannot make up for one of them. 12A is 12 with the suffix A.
      - {field: house_number, followed_by: number_suffix, normalize: [drop_placeholders, house_number_en, suffix_initials], weight: 6, on_conflict: distinct, both_blank: abstains}
      - {field: unit_designator, normalize: [drop_placeholders, unit], weight: 3, on_conflict: distinct, both_blank: agrees}

      # A street that is somewhat alike is enough for review. A merge needs one that is much alike,
      # and points that nearly coincide.
      - {field: street_name, followed_by: street_type, normalize: &street [drop_placeholders, street_en], compare: damerau, min_similarity: 0.3, weight: 3, both_blank: abstains}
      - {field: street_name, followed_by: street_type, normalize: *street, compare: damerau, min_similarity: 0.8, both_blank: abstains}
      - {within: 2}                  # raise it if your sources place one address further apart

      # A word that only one street has, as in Alder Avenue South, costs the point that a merge needs.
      - {field: street_name, followed_by: street_type, normalize: *street, compare: same_words, min_similarity: 0.65, weight: 0, penalty: 1, both_blank: abstains}

      # These add nothing to the score. They leave it to a person whether 11 B is 11 bis, or 12A is
      # 12А in Cyrillic. They stop a merge of Maple Court with Maple Street, 10th with 11th Street,
      # Upper with Lower Main Street, or across postcodes.
      - {field: house_number, followed_by: number_suffix, normalize: [drop_placeholders, house_number], weight: 0, on_conflict: review, both_blank: abstains}
      - {field: street_name, followed_by: street_type, normalize: street_type_en, weight: 0, on_conflict: review, both_blank: abstains}
      - {field: street_name, normalize: [drop_placeholders, street_en, designators], weight: 0, on_conflict: review, both_blank: abstains}
      - {field: street_name, normalize: siblings_en, compare: token_set, min_similarity: 1, weight: 0, on_conflict: review, both_blank: abstains}
      - {field: postcode, normalize: [drop_placeholders, casefold_strip_punctuation], weight: 0, on_conflict: review, both_blank: abstains}
    thresholds: {auto_match: 14, review: 12}   # review: 11 also shows a house beside its own flats
    survivor: &survivor
      - {prefer: completeness, order: desc}
      - {prefer: feature_id, order: asc}
    merge: &merge {attributes: fill_nulls_from_losers, geometry: keep_survivor}
    transitivity: connected          # two misspellings of one street merge through the right one
    on_unresolved: merge_matches     # merge what is sure, and review only the rest

  # Records that are the same in everything are copies, even without a street.
  - name: identical
    layer: addresses
    blocking_key: []
    spatial: {predicate: equals_exact}
    only_identical: true
    agreement: []
    thresholds: {auto_match: 0, review: 0}
    survivor: *survivor
    merge: *merge
    on_unresolved: merge_matches
