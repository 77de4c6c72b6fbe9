"""What cases and their members are called, which is all that ties a decision to them."""

import numpy as np

from ...data.arrays import Ints, Objects
from ...data.digest import mix, text_hashes
from ...review.added_rows import Names
from ...review.cases import case_ids
from ..features import Features


def name_cases(shown: Ints, labels: Ints, features: Features) -> Objects:
    """The `case_id` of each feature that a case shows. `labels` are equal within a case."""
    fingerprints = features.shape_hashes[shown]
    keys = np.full(len(shown), "", object) if features.is_key_found else features.key_texts(shown)
    for texts in (features.sides(shown), features.member_ids(shown), keys):
        fingerprints = mix(fingerprints) + text_hashes(texts)
    return case_ids(labels, fingerprints)


def every_name(features: Features) -> Names:
    """What a row that adds a feature to a case may call it."""
    every = np.arange(len(features))
    hashes = features.gathered(lambda layer: layer.content_hashes(np.arange(len(layer))))
    return Names(features.member_ids(every), hashes, features.sides(every))
