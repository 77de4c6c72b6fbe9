"""`MATCHES`: a line from each absorbed record to its survivor, and why the two are one."""

from collections import defaultdict
from typing import Any

import numpy as np
import shapely

from ..data.arrays import Floats, Ints, Mask, Objects, factorize, objects
from ..data.digest import canonical_json
from ..data.progress import chunks
from ..data.table import Geometry, Table, stacked
from ..data.text import apply
from ..geometry import wkb as wkb_format
from ..geometry.reprojector import Reprojector
from ..geometry.shapes import parse
from ..rules.rule import CONTENT_HASH
from . import replaced_values
from .apply_rule import AppliedRule
from .cases import Cases
from .columns import BY_HAND, BY_RULE, MATCHES_FIELDS
from .merge import Merge
from .outputs import DuplicateOutputs
from .predicates import distances
from .survivor_order import deciding_steps


def merge_record(outputs: DuplicateOutputs, run_id: str, reprojector: Reprojector) -> Table:
    merges = zip(outputs.applied_rules * 2, outputs.merges, strict=True)
    parts = [_of_merge(outputs, applied, merged, run_id, reprojector) for applied, merged in merges]
    return stacked(parts).take(outputs.absorbed_order)


def _of_merge(
    outputs: DuplicateOutputs,
    applied: AppliedRule,
    merged: Merge,
    run_id: str,
    reprojector: Reprojector,
) -> Table:
    records, rows, into = merged.before, merged.absorbed, merged.into
    distance = distances(records, into, rows)
    verdicts = applied.counter.judge(into, rows, distance)
    explanations = applied.counter.explain(into, rows, distance)
    by_rule = merged is applied.merge
    if by_rule and applied.rule.transitivity == "connected":
        chained = ~verdicts.match | (distance > applied.rule.spatial.reach)
        explanations[chained] = _through_chain(applied, applied.partners[chained], rows[chained])

    filled = defaultdict(list)
    for name in sorted(merged.filled_from):
        for place in np.searchsorted(rows, merged.filled_from[name]).tolist():
            filled[place].append(name)
    names = np.full(len(rows), "", object)
    names[list(filled)] = objects(map(",".join, filled.values()))
    derived = np.isin(into, merged.moved)
    fields, survivors = outputs.survivor_columns(MATCHES_FIELDS, rows)
    values = {
        "run_id": run_id,
        **survivors,
        "absorbed_id": records.ids(rows),
        "agreeing_fields": verdicts.agreeing,
        "distance": distance,
        "precedence_step": deciding_steps(records, applied.rule, into, rows),
        "attributes_filled": names,
        "rule_name": applied.rule.name,
        "decided_by": BY_RULE if by_rule else BY_HAND,
        "replaced": _replaced(outputs, into, filled, derived, reprojector),
        "merged_into": records.ids(into),
        "score": verdicts.score,
        "explanation": explanations,
        "geometry_derived": derived,
        **dict.fromkeys(["case_id", "decision", "reviewer", "note"]),
        **({} if by_rule else _remarks(outputs.cases, rows)),
    }
    return Table.of(fields, values, len(rows), _lines(outputs, rows, reprojector))


def _through_chain(applied: AppliedRule, partners: Ints, rows: Ints) -> Objects:
    votes = applied.counter.explain(partners, rows, distances(applied.merge.before, partners, rows))
    texts = zip(applied.merge.before.ids(partners), votes, strict=True)
    return objects(f'Through a chain, in which it matches "{name}". {why}' for name, why in texts)


def _remarks(cases: Cases, rows: Ints) -> dict[str, Objects]:
    """Who linked these members, and why. One who fills in a single row speaks for its part."""
    linked = np.flatnonzero(cases.rulings.linking)
    places = linked[np.searchsorted(cases.rows[linked], rows)]
    groups = cases.rulings.group

    def of_part(said: Objects) -> Objects:
        shared = dict(sorted(pair for pair in zip(groups.tolist(), said, strict=True) if pair[1]))
        return objects(said[place] or shared.get(groups[place]) for place in places)

    return {
        "case_id": cases.members.case_id[places],
        "reviewer": of_part(cases.rulings.reviewer),
        "note": of_part(cases.rulings.note),
    }


def _replaced(
    outputs: DuplicateOutputs,
    survivors: Ints,
    filled: dict[int, list[str]],
    derived: Mask,
    reprojector: Reprojector,
) -> Objects:
    """Always the source's own values. A survivor that is absorbed later loses none of them."""
    records, source = outputs.records, outputs.records.input.table
    is_changed = derived.copy()
    is_changed[list(filled)] = True
    places = np.flatnonzero(is_changed & (outputs.survivor[survivors] == survivors))
    own = source.take(survivors[places])
    blanks = {name: own[name].tolist() for name in set().union(*filled.values())}
    finders: list[dict[str, Any]]
    if records.identifier == CONTENT_HASH:
        fields = sorted(source.content.names)
        hashes = replaced_values.merged_hashes(
            outputs.merged_input.take(survivors[places]), fields, reprojector
        )
        finders = [
            {replaced_values.MERGED_HASH: name, replaced_values.HASHED: fields} for name in hashes
        ]
    else:
        finders = [{replaced_values.IDENTIFIER: records.identifier}] * len(places)

    def entry(index: int) -> str:
        place = int(places[index])
        lost = dict(finders[index])
        if place in filled:
            lost[replaced_values.ATTRIBUTES] = {
                name: replaced_values.to_json(blanks[name][index]) for name in filled[place]
            }
        if derived[place] and own.geometry is not None:
            lost[replaced_values.GEOMETRY] = replaced_values.to_json(own.geometry.wkb[index])
        return canonical_json(lost)

    texts = np.full(len(survivors), "{}", object)
    texts[places] = apply(entry, np.arange(len(places)))
    return texts


def _lines(outputs: DuplicateOutputs, rows: Ints, reprojector: Reprojector) -> Geometry | None:
    source, result = outputs.records.input.table.geometry, outputs.records.table.geometry
    if source is None or result is None:
        return None
    codes, distinct = factorize(outputs.survivor[rows])
    ends = np.stack(
        [
            _anchors(source.take(rows), reprojector),
            _anchors(result.take(distinct), reprojector)[codes],
        ],
        1,
    )
    drawn = np.flatnonzero(np.isfinite(ends).all(axis=(1, 2)))
    wkb = np.full(len(rows), None)
    for part in chunks(len(drawn)):
        wkb[drawn[part]] = shapely.to_wkb(shapely.linestrings(ends[drawn[part]]), byte_order=1)
    return Geometry(wkb, source.crs, wkb_format.LINE)


def _anchors(geometry: Geometry, reprojector: Reprojector) -> Floats:
    """The middle of each geometry's box, in the layer's own CRS."""
    parsed = parse(geometry, reprojector)
    if parsed.xy is not None:
        return parsed.xy
    return shapely.bounds(parsed.shapes).reshape(-1, 2, 2).mean(axis=1)
