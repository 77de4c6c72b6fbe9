"""What cases and their members are called, which is all that ties a decision to them."""

from collections.abc import Iterator
from itertools import islice, product, starmap

import numpy as np

from ...data.arrays import Objects
from ...data.digest import mix, text_hashes
from ...review.added_rows import Names
from ...review.cases import case_ids
from ..features import Features, Side
from ..keys import Key
from ..settings.options import MatchOptions
from .gather import Cases


def case_names(cases: Cases, features: Features) -> tuple[Objects, Objects]:
    """The `case_id` and `member_id` of each feature that a case shows."""
    shown = cases.features
    names, fingerprints = features.member_ids(shown), features.shape_hashes[shown]
    for texts in (features.sides(shown), names, features.key_texts(shown)):
        fingerprints = mix(fingerprints) + text_hashes(texts)
    return case_ids(cases.labels, fingerprints), names


def released_case_names(
    cases: Cases, features: Features, options: MatchOptions
) -> Iterator[tuple[Objects, Objects]]:
    """The same, for each way in which the first release may have misread the two layers."""

    def readings(side: Side, id_field: str | None, keys: tuple[str, ...]) -> Iterator[Side]:
        yield side
        for read in side.delivery.as_released:
            ids = read.table[id_field].text if id_field else side.ids
            yield Side(read, Key.of(read.table, keys), ids, side.rows)

    old = readings(features.previous, options.previous_id_field, options.previous_key_fields)
    new = readings(features.current, options.current_id_field, options.current_key_fields)
    for misread in islice(starmap(Features, product(old, new)), 1, None):
        yield case_names(cases, misread)


def every_name(features: Features) -> Names:
    """What a row that adds a feature to a case may call it."""
    every = np.arange(len(features))
    hashes = features.gathered(lambda layer: layer.content_hashes(np.arange(len(layer))))
    return Names(features.member_ids(every), hashes, features.sides(every))
