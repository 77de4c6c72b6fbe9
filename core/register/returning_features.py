"""Which features of a delivery are retired ones that have come back."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.arrays import Ints
from ..data.progress import Observer, watched
from ..data.table import Table
from ..geometry.reprojector import Reprojector
from ..vintage.event_names import BY_ID, CHANGED, RETAINED
from ..vintage.inputs.from_register import FromRegister
from ..vintage.job import match_vintages
from ..vintage.link.reinstatement import Return
from ..vintage.outputs.columns import STABLE_ID
from ..vintage.settings.options import REFUSE, REVIEW, MatchOptions
from .history import Layer, among, texts


class Unheard(Observer):
    def warned(self, message: str) -> None:
        """Whatever concerns the delivery, the match against the latest vintage has said."""


@dataclass(frozen=True, eq=False)
class RetiredFeatures:
    """Each as it last was. `find` is the `ReturnFinder` of a match with the delivery `current`."""

    retired: Layer
    current: Table
    reprojector: Reprojector

    def find(self, rows: Ints, options: MatchOptions, by_identifier: bool) -> dict[int, Return]:
        """Match these rows against the retired features, as if no year lay between them.

        An identifier counts as a key does: it must be borne out by the place.
        """
        retired, offered = self.retired, self.current.take(rows)
        if by_identifier:
            own = (options.current_id_field or "",)
            retired = retired.take(among(retired.ids, texts(offered, own[0]).tolist()))
            options = replace(
                options, previous_key_fields=(STABLE_ID.name,), current_key_fields=own
            )
        elif options.current_id_field:  # those that are back by identifier are spoken for
            taken = texts(self.current, options.current_id_field).tolist()
            retired = retired.take(~among(retired.ids, taken))
        if not len(retired.ids):
            return {}
        options = replace(
            options,
            current_id_field=None,
            max_retired_share=1.0,
            allow_offset=True,
            remove_offset=False,
            code_continues=False,
            on_open_cases=REVIEW,
            on_return=REFUSE,
        )
        with watched(Unheard()):
            matched = match_vintages(
                retired.identified(),
                offered,
                options,
                self.reprojector,
                "",
                register=FromRegister(set(retired.ids)),
            )
        links = matched["CROSSWALK"]
        old, new = texts(links, "predecessor_key"), texts(links, "successor_key")
        # In another year, the same place under another code may well be another thing.
        alike = among(texts(links, "event"), (RETAINED, CHANGED)) & (
            (old == new) | (old == "") | (new == "")
        )
        returns = {
            link["successor_id"]: Return(
                link["successor_id"], BY_ID, "The same identifier, at its old place."
            )
            if by_identifier
            else Return(link["successor_id"], link["decided_by"], link["evidence"])
            for link in links.take(alike).rows()
        }
        ids = texts(matched["OUTPUT"], STABLE_ID.name)
        return {int(rows[n]): returns[ids[n]] for n in np.flatnonzero(among(ids, returns))}
