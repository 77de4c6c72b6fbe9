"""`MATCHES`: a line from each absorbed record to its survivor, and why the two are one."""

import math
from collections import Counter, defaultdict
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
from ..rules.field_guesses import naming_fields
from ..rules.rule import CONTENT_HASH
from . import replaced_values
from .apply_rule import AppliedRule
from .cases import Cases
from .columns import BY_HAND, BY_RULE, MATCHES_FIELDS
from .merge import Merge
from .outputs import DuplicateOutputs
from .pair_wording import PairWording, quoted
from .predicates import distances
from .survivor_order import deciding_steps

_MOST_NAMING_FIELDS = 3


def merge_record(outputs: DuplicateOutputs, run_id: str, reprojector: Reprojector) -> Table:
    merges = zip(outputs.applied_rules * 2, outputs.merges, strict=True)
    # The first is kept even if it is empty, so that the table has its columns.
    told = [each for n, each in enumerate(merges) if len(each[1].absorbed) or not n]
    parts = [_of_merge(outputs, applied, merged, run_id, reprojector) for applied, merged in told]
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
    by_rule, partners = merged is applied.merge, into
    if by_rule and applied.rule.transitivity == "connected":
        is_direct = applied.counter.judge(into, rows, distance).match
        is_direct &= ~(distance > applied.rule.spatial.reach)
        partners = np.where(is_direct, into, applied.partners)
    chained, gaps = partners != into, distance.copy()
    gaps[chained] = distances(records, partners[chained], rows[chained])
    scores = applied.counter.scores(rows, partners, gaps)
    explanations = PairWording(records, applied.counter, rows, partners, gaps).explanations()
    third = np.full(len(rows), None)
    third[chained] = records.ids(partners[chained])
    called = apply(quoted, _names(outputs, partners[chained]))
    openings = "Joined through a third record, " + called if by_rule else "A person linked them"
    opened = chained if by_rule else np.ones(len(rows), bool)
    explanations[opened] = openings + ": " + apply(_uncapitalized, explanations[opened])

    filled = defaultdict(list)
    for name in sorted(merged.filled_from):
        for place in np.searchsorted(rows, merged.filled_from[name]).tolist():
            filled[place].append(name)
    names = np.full(len(rows), "", object)
    names[list(filled)] = objects(map(",".join, filled.values()))
    derived = np.isin(into, merged.moved)
    fields, survivors = outputs.survivor_columns(MATCHES_FIELDS, rows)
    values = {
        "absorbed_name": _names(outputs, rows),
        "survivor_name": _names(outputs, outputs.survivor[rows]),
        "run_id": run_id,
        **survivors,
        "absorbed_id": records.ids(rows),
        "agreeing_fields": scores.agreeing,
        "distance": distance,
        "precedence_step": deciding_steps(records, applied.rule, into, rows),
        "attributes_filled": names,
        "rule_name": applied.rule.name,
        "decided_by": BY_RULE if by_rule else BY_HAND,
        "replaced": _replaced(outputs, into, filled, derived, reprojector),
        "merged_into": records.ids(into),
        "joined_through": third,
        "score": scores.score,
        "votes": applied.counter.explain(partners, rows, gaps),
        "explanation": explanations,
        "geometry_derived": derived,
        **dict.fromkeys(["case_id", "decision", "reviewer", "note"]),
        **({} if by_rule else _remarks(outputs.cases, outputs.by_hand.index(merged), merged)),
    }
    return Table.of(fields, values, len(rows), _lines(outputs, rows, reprojector))


def _uncapitalized(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def _names(outputs: DuplicateOutputs, rows: Ints) -> Objects:
    """What a person would call these records, from the fields that weigh most in the rules."""
    records, weights = outputs.records, Counter[str]()
    for vote in (vote for applied in outputs.applied_rules for vote in applied.rule.agreement):
        if vote.field:
            weights[records.table[vote.field].name] += math.ceil(vote.weight)
    heavy = [name for name, weight in weights.items() if 4 * weight >= max(weights.values())]
    fields = naming_fields(heavy or records.table.content.names) or heavy[:_MOST_NAMING_FIELDS]
    names = np.full(len(rows), "", object)
    for column in records.delivery.table.require(fields):
        values = column.text.values(rows)
        names += np.where((names != "") & (values != ""), " ", "").astype(object) + values
    names[names == ""] = records.ids(rows[names == ""])
    return names


def _remarks(cases: Cases, position: int, merged: Merge) -> dict[str, Objects]:
    """Who linked these members, and why. One who fills in a single row speaks for its part."""
    linked = cases.linked_in(position)
    members = merged.before.survivors()[cases.rows[linked]]
    order = np.lexsort([cases.members.case_id[linked], members])
    places = linked[order][np.searchsorted(members[order], merged.absorbed)]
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
    summed = [column.name for column in outputs.summed]
    is_changed = derived | (bool(summed) & ~records.is_reference[survivors])
    is_changed[list(filled)] = True
    places = np.flatnonzero(is_changed & (outputs.survivor[survivors] == survivors))
    own = source.take(survivors[places])
    blanks = {name: own[name].tolist() for name in set(summed).union(*filled.values())}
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
        if names := [*filled.get(place, ()), *summed]:
            lost[replaced_values.ATTRIBUTES] = {
                name: replaced_values.to_json(blanks[name][index]) for name in names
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
