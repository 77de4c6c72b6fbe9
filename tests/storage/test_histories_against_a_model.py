"""Random commits and withdrawals, with every kind of event, against `street_model`."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

import pytest
from register_files import dump, links
from street_model import CASE_STEPS, STEPS, NextYear, Year, first_year, shares
from tables import HOST, box, contents, table

from feature_identity.core.data.table import Table
from feature_identity.core.register.forwarding import forwarding
from feature_identity.core.register.trace import trace
from feature_identity.core.review.decisions import Decisions, Entry

SETTINGS = {
    "preset": "zones",
    "code_continues": True,
    "on_return": "reinstate",
    "max_retired_share": 1,
}
TURNS = 18


@dataclass
class Committed:
    year: Year
    layer: Table
    ids: dict[str, str]  # by name, each identifier that was issued so far
    review: list[dict]
    stored: dict  # the whole file


class Publisher:
    """Commits the model's years, by key or by identifier, and checks each commit."""

    def __init__(self, register, by_identifier, seed):
        self.register, self.by_identifier = register, by_identifier
        self.random = random.Random(seed)
        self.owners, self.minted, self.history = {}, set(), []
        year = first_year()
        plots, layer = self._delivery(year, {})
        named = {"id_field": "id"} if by_identifier else {"key_fields": ("code",)}
        ids = self._issued(year, plots, register.create(layer, year.label, **named), {})
        self.history.append(Committed(year, layer, ids, [], dump(register.path)))

    def _delivery(self, year, ids):
        plots = self.random.sample(year.every("plots"), len(year.every("plots")))
        columns = {"code": [plot.code for plot in plots], "value": [plot.value for plot in plots]}
        if self.by_identifier:
            # Until a person has said that a plot lasts, the source takes it for a new one.
            unsure = year.decisions.keys()
            columns["id"] = [
                plot.code
                if plot.code in unsure
                else ids.get(plot.name, plot.code if plot.brings_code else None)
                for plot in plots
            ]
        return plots, table([box(p.west, 0, p.east, p.depth) for p in plots], **columns)

    def _issued(self, year, plots, given, before):
        """No identifier is ever given to another thing, or minted twice; none is taken away."""
        ids = dict(before)
        for plot, identifier in zip(plots, given, strict=True):
            assert (identifier is None) == (plot.name in year.names("waiting"))
            if identifier is not None:
                assert ids.setdefault(plot.name, identifier) == identifier
                assert self.owners.setdefault(identifier, plot.name) == plot.name
                if plot.name not in before and identifier != plot.code:
                    assert identifier not in self.minted
                    self.minted.add(identifier)
        return ids

    def commit(self, seed, policy):
        last = self.history[-1]
        year = NextYear(last.year, seed, policy).year
        plots, layer = self._delivery(year, last.ids)
        late = Decisions.of(
            Entry(row["case_id"], row["member_id"], row["side"], *year.decisions[row["code"]])
            for row in last.review
            if row["code"] in year.decisions
        )
        options = {**SETTINGS, "on_open_cases": policy}
        options["current_id_field"] = "id" if self.by_identifier else None
        done = self.register.update(layer, year.label, {"decisions": late}, **options)
        given = done["OUTPUT"]["stable_id"].tolist()
        ids = self._issued(year, plots, given, last.ids)
        review = [row for row in done["REVIEW"].rows() if row["case_status"] == "open"]
        self.history.append(Committed(year, layer, ids, review, dump(self.register.path)))
        self._check_links(done["CROSSWALK"])
        if self.random.random() < 0.2:  # a repeat, which the stored decisions must serve
            again = self.register.propose(layer, year.label, **options).outcome
            assert again["OUTPUT"]["stable_id"].tolist() == given
        return year.steps

    def _check_links(self, crosswalk):
        year, ids = self.history[-1].year, {**self.history[-1].ids, "": ""}
        found = links(crosswalk)
        assert {pair: link for pair, link in found.items() if link[0] != "ambiguous"} == {
            (ids[old], ids[new]): (event, round(weight, 6) if old and new else None)
            for old, new, event, weight in year.links
        }
        held = {old for (old, _), link in found.items() if link[0] == "ambiguous"} - {""}
        assert held == {ids[name] for name in year.names("held")}
        for row in crosswalk.rows():
            if arose := year.settled.get(self.owners.get(row["predecessor_id"])):
                assert f'settles a case of vintage "{arose}"' in row["note"]

    def withdraw(self):
        self.register.withdraw(self.history.pop().year.label)
        assert dump(self.register.path) == self.history[-1].stored

    def check_traces(self):
        """Every identifier that was ever issued, by a trace and in the forwarding table."""
        years, ids = [each.year for each in self.history], self.history[-1].ids
        live, expected = years[-1].live, {}
        with self.register.read() as history:
            for identifier, name in self.owners.items():
                status, leads_to = "withdrawn", {}
                if ids.get(name) == identifier:
                    status = "live" if name in live else "retired"
                    last = max(n for n, year in enumerate(years) if name in year.live)
                    reached = shares(name, years[last + 1 :])
                    leads_to = {ids[end]: share for end, share in reached.items() if end in live}
                found = trace(history, identifier, HOST)
                assert (found.status, found.current_ids) == (status, sorted(leads_to))
                if status != "live":
                    expected |= {(identifier, e): w for e, w in (leads_to or {"": None}).items()}
            for plot in years[-1].every("plots") if not self.by_identifier else ():
                if plot.name in live:
                    assert trace(history, plot.code, HOST).current_ids == [ids[plot.name]]
            rows = forwarding(history, history.vintages[-1]).rows()
        forwarded = {(row["stable_id"], row["current_id"]): row["weight"] for row in rows}
        assert forwarded == pytest.approx(expected)

    def check_extracts(self):
        for each in self.history:
            assert contents(self.register.layer(each.year.label).table) == contents(each.layer)

    def check_crosswalk(self, first, last):
        start, *years = (each.year for each in self.history[first : last + 1])
        ids, arrived = self.history[-1].ids, years[-1].live - years[-1].names("held")
        expected = {
            (ids[name], ids[end]): share
            for name in start.live
            for end, share in shares(name, years).items()
            if end in arrived
        }
        forward = links(self.register.compose(start.label, years[-1].label))
        assert {p: link[1] for p, link in forward.items() if all(p)} == pytest.approx(
            expected, abs=1e-6
        )
        backward, totals = self.register.compose(years[-1].label, start.label), defaultdict(float)
        assert {pair[::-1] for pair in links(backward) if all(pair)} == expected.keys()
        for row in backward.rows():
            totals[row["predecessor_id"]] += 1.0 if row["weight"] is None else row["weight"]
        assert [totals[ids[name]] for name in arrived] == pytest.approx([1.0] * len(arrived))


def play(register, by_identifier, seed):
    """Gives how often each kind of step was taken."""
    publisher, taken, commits = Publisher(register, by_identifier, seed), Counter(), []
    draw, withdrawn = publisher.random, None
    for turn in range(TURNS):
        if commits and draw.random() < (0.4 if withdrawn else 0.2):
            publisher.withdraw()
            taken["withdraw again" if withdrawn else "withdraw"] += 1
            withdrawn = commits.pop()
            continue
        policy = "reorganize" if draw.random() < 0.15 else "carry"
        commits.append(withdrawn if withdrawn and draw.random() < 0.5 else (turn, policy))
        taken["commit again" if commits[-1] == withdrawn else commits[-1][1]] += 1
        taken.update(publisher.commit(seed * TURNS + commits[-1][0], commits[-1][1]))
        withdrawn = None
    publisher.check_traces()
    publisher.check_extracts()
    last = len(commits)
    for first, end in {(0, last), *pairwise((0, last // 3, last // 3 + 1, last - 1))}:
        if first < end <= last:
            publisher.check_crosswalk(first, end)
    assert register.violations() == set()
    return taken


@pytest.mark.parametrize(("by_identifier", "seed"), [(False, 3), (True, 3)])
def test_a_random_history_agrees_with_the_model(one_register, by_identifier, seed):
    others = {"carry", "reorganize", "withdraw", "withdraw again", "commit again"}
    assert set(play(one_register, by_identifier, seed)) == {*STEPS, *CASE_STEPS, *others}
