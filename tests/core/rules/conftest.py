import pytest

EXAMPLE = """\
manifest_version: "1.0.0"
crs: "EPSG:25832"
rules:
  - name: same_address
    layer: addresses
    blocking_key: [postcode]
    spatial: {predicate: dwithin, radius: 2.0}
    agreement:
      - {field: street_name, normalize: casefold_strip_punctuation}
      - {field: house_number, normalize: strip_leading_zeros}
      - {field: unit_designator, normalize: casefold}
    thresholds: {auto_match: 3, review: 2}
    survivor:
      - {prefer: source_rank, order: asc}
      - {prefer: feature_id, order: asc}
    merge:
      attributes: fill_nulls_from_losers
      geometry: keep_survivor
    on_unresolved: quarantine_group
"""

EVERY_KEY = """\
manifest_version: "2"
crs: geodesic
synonyms: {saints: [[St, Saint], [Mt, Mount]]}
rules:
  - name: near
    layer: places
    blocking_key: [country, {field: postcode, normalize: [casefold, digits]}]
    spatial: {predicate: dwithin, radius: 50, accuracy_field: accuracy, unlocated: compare}
    agreement:
      - {within: 5, weight: 0.5, on_conflict: review, between: centres}
      - {field: name, normalize: [words, saints], neighbourhood: 90, max_holders: 2,
         compare: rare_words, min_similarity: 0.8, max_count: 5}
      - {field: height, followed_by: unit, penalty: 2,
         compare: number, tolerance: 0.5, both_blank: abstains}
      - {field: unit, normalize: [], on_conflict: distinct, both_blank: agrees}
    thresholds: {auto_match: 2.5, review: 1}
    survivor:
      - {prefer: has_geometry, order: desc}
      - {prefer: country, ranking: [de, fr]}
      - {prefer: content_hash, order: asc}
    merge: {geometry: centroid_of_group, collect: [parcel]}
    on_unresolved: merge_matches
    transitivity: connected
    max_block_size: 500
    max_pairs: 9000
    one_per_source: country
  - name: covered
    layer: roofs
    blocking_key: []
    spatial: {predicate: overlap, min_ratio: 0.9}
    agreement: []
    thresholds: {auto_match: 0, review: 0}
    survivor: [{prefer: id, order: asc}]
    on_unresolved: quarantine_group
  - name: equal
    layer: roofs
    blocking_key: []
    spatial: {predicate: equals, tolerance: 0}
    agreement: []
    thresholds: {auto_match: 0, review: 0}
    survivor: [{prefer: id, order: asc}]
    on_unresolved: quarantine_group
"""


@pytest.fixture
def example():
    """A manifest that uses none of the optional keys but `merge`."""
    return EXAMPLE


@pytest.fixture
def every_key():
    return EVERY_KEY
