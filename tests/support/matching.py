"""Matching small layers in tests, and reading the result."""

import json
from collections import Counter

import numpy as np
from tables import HOST, box, table

from feature_identity.core.data.table import Table
from feature_identity.core.review.decisions import Decisions, Entry
from feature_identity.core.rules.rule_values import parse_votes
from feature_identity.core.vintage.inputs.from_register import FromRegister
from feature_identity.core.vintage.job import match_vintages
from feature_identity.core.vintage.settings.options import WORKABLE, MatchOptions
from feature_identity.core.vintage.settings.rules import preset_settings

KEYED = {"previous_key_fields": ("key",), "current_key_fields": ("key",)}
TABLES = ("OUTPUT", "PREVIOUS_OUTPUT", "CROSSWALK", "CHANGES", "KEY_CHANGES", "REVIEW", "PROBLEMS")


def old(shapes, **columns):
    """A previous layer whose identifiers are p0, p1, ..."""
    return table(shapes, id=[f"p{row}" for row in range(len(shapes))], **columns)


def match(previous, current, decisions=None, coverage=None, issued=None, **options):
    """Either layer may be a list of shapes. `preset` and `match_fields` are as in a script."""
    previous = previous if isinstance(previous, Table) else old(previous)
    current = current if isinstance(current, Table) else table(current)
    options = preset_settings(options.get("preset", "none")) | options
    if options.get("preset") == "auto":
        options["worked_out"] = tuple(name for name in WORKABLE if name not in options)
    if isinstance(options.get("match_fields"), str | list):
        options["match_fields"] = parse_votes(options["match_fields"])
    options = {"from_vintage": "2023", "to_vintage": "2024", "previous_id_field": "id", **options}
    decisions = decisions or Decisions()
    register = None if issued is None else FromRegister(issued)
    return match_vintages(
        previous, current, MatchOptions(**options), HOST, "town", decisions, coverage, register
    )


def events(outcome):
    """How many events there are of each kind, counted from the crosswalk."""
    by_id = {row["event_id"]: row["event"] for row in outcome["CROSSWALK"].rows()}
    return dict(Counter(by_id.values()))


def heirs(outcome):
    """For each current row its event, or the previous identifier where it has kept one."""
    rows = outcome["OUTPUT"].rows()
    return [r["stable_id"] if r["event"] in ("retained", "changed") else r["event"] for r in rows]


def causes(outcome):
    """The open cases by cause, from the report."""
    (text,) = column(outcome, "REPORT", "open_causes")
    return {group["cause"]: group["cases"] for group in json.loads(text)}


def column(outcome, output, name):
    return outcome[output][name].tolist()


def shown(outcome, role="member"):
    """The rows of REVIEW that have this role."""
    return [row for row in outcome["REVIEW"].rows() if row["case_role"] == role]


def decide(outcome, verdict, **remarks):
    """`verdict` is a word for every member, or a function of any row that gives "linked [part]"."""
    entries = []
    for row in shown(outcome) if isinstance(verdict, str) else outcome["REVIEW"].rows():
        decision, _, part = (verdict if isinstance(verdict, str) else verdict(row)).partition(" ")
        if decision:
            names = row["case_id"], row["member_id"], row["side"]
            entries.append(Entry(*names, decision, part, **remarks))
    return Decisions.of(entries)


def plots(east=0.0, north=0.0, side=10):
    """A square block of plots of 20 by 30 m."""
    corners = np.mgrid[:side, :side].reshape(2, -1).T * (20, 30) + (east, north)
    return [box(x, y, x + 20, y + 30) for x, y in corners]


def strips(*cuts, y=0):
    """Plots side by side, 10 m deep: `strips(0, 6, 10)` is one of 6 m and one of 4 m."""
    return [box(cuts[at], y, cuts[at + 1], y + 10) for at in range(len(cuts) - 1)]
