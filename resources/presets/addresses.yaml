# Address points.
#
# Fields:  street_name, house_number
#          number_suffix      the "A" of 12A, where the layer keeps it apart from the number
#          unit_designator    the flat or suite
#          postcode
#          feature_id         unique, and never blank
#
# Two records merge when number, suffix and unit are the same, and the street is the same but for a
# slip of the pen. Neighbours, the flats of one house, and a house and its flats all stay apart.
manifest_version: "1.0.0"
crs: auto                            # distances are in metres
rules:
  - name: same_address
    layer: addresses
    blocking_key: []                 # not the postcode: a copy may lack it
    spatial: {predicate: dwithin, radius: 10}
    agreement:
      # All three must agree: the other votes cannot make up for one of them.
      - {field: house_number, normalize: house_number, weight: 3, on_conflict: distinct, both_blank: abstains}
      - {field: number_suffix, normalize: house_number, weight: 3, on_conflict: distinct, both_blank: agrees}
      - {field: unit_designator, normalize: unit, weight: 3, on_conflict: distinct, both_blank: agrees}

      # A street that is somewhat alike is enough for review. A merge needs one that is much alike,
      # and points that nearly coincide. For German or French streets, use street_de or street_fr.
      - {field: street_name, normalize: street_en, compare: damerau, min_similarity: 0.3, weight: 3, both_blank: abstains}
      - {field: street_name, normalize: street_en, compare: damerau, min_similarity: 0.8, both_blank: abstains}
      - {within: 2}                  # raise it if your sources place one address further apart

      # These add nothing to the score. They stop a merge of 10th with 11th Street, of North with
      # South Main Street, or across postcodes, and leave it to a person.
      - {field: street_name, normalize: [street_en, designators], weight: 0, on_conflict: review, both_blank: abstains}
      - {field: postcode, normalize: casefold_strip_punctuation, weight: 0, on_conflict: review, both_blank: abstains}
    thresholds: {auto_match: 14, review: 12}   # review: 11 also shows a house beside its own flats
    survivor:
      - {prefer: completeness, order: desc}
      - {prefer: feature_id, order: asc}
    merge: {attributes: fill_nulls_from_losers, geometry: keep_survivor}
    transitivity: connected          # two misspellings of one street merge through the right one
    on_unresolved: merge_matches     # merge what is sure, and review only the rest
