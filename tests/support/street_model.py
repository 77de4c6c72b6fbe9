"""A model that knows the truth: blocks of plots along a street, changed at random year by year.

Each block takes one step a year. Blocks lie far apart, so that no step bears on another.
"""

import random
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import count, pairwise

BLOCKS, WIDTH, DEPTH = 8, 2400, 300
STEPS = ("edit", "move", "split", "merge", "annex", "detach", "retire", "back", "create", "redraw")
CASE_STEPS = ("wait", "wait edited", "revert", "linked", "separate", "continues")


@dataclass(frozen=True)
class Plot:
    name: str  # what it really is. No delivery has it
    code: str  # the source's
    west: float
    east: float
    depth: int = DEPTH
    value: int = 0
    brings_code: bool = True  # as its identifier, until the register has given it one

    @property
    def width(self):
        return self.east - self.west


@dataclass(frozen=True)
class Block:
    plots: tuple[Plot, ...]
    gone: tuple[Plot, ...] = ()  # retired, and free to return
    held: tuple[Plot, ...] = ()  # in an open case, with the plots that are `waiting`
    waiting: tuple[Plot, ...] = ()
    arose_in: str = ""


@dataclass
class Year:
    """One vintage. `links` holds (old name, new name, event, weight), with "" for none."""

    label: str
    blocks: list[Block] = field(default_factory=list)
    links: list[tuple] = field(default_factory=list)
    decisions: dict[str, tuple[str, str]] = field(default_factory=dict)  # by code; with the part
    settled: dict[str, str] = field(default_factory=dict)  # by old name, where its case arose
    steps: list[str] = field(default_factory=list)

    def every(self, what):
        return [plot for block in self.blocks for plot in getattr(block, what)]

    def names(self, what):
        return {plot.name for plot in self.every(what)}

    @property
    def live(self):
        return self.names("plots") - self.names("waiting") | self.names("held")


def first_year():
    edges = [range(start, start + WIDTH + 1, 800) for start in range(0, BLOCKS * 10_000, 10_000)]
    rows = ([Plot(f"n{w}", f"c{w}", w, e) for w, e in pairwise(row)] for row in edges)
    return Year("2000", [Block(tuple(row)) for row in rows])


def shares(name, years):
    """Where a plot goes over these years. A retired one keeps its name, since it may return."""
    found = {name: 1.0}
    for year in years:
        before, found = found, defaultdict(float)
        for old, share in before.items():
            onward = [(new, weight) for start, new, _, weight in year.links if start == old and new]
            for new, weight in onward or [(old, 1.0)]:
                found[new] += share * weight
    return found


class NextYear:
    """Draws the year after `last`. One seed gives one year, with the same new names."""

    def __init__(self, last, seed, policy):
        self._random, self._policy = random.Random(seed), policy
        self._numbers = (f"{seed}.{n}" for n in count())
        self.year = Year(str(int(last.label) + 1))
        for block in last.blocks:
            after = self._in_case(block) if block.held else self._changed(block)
            self.year.blocks.append(after)
            linked = {link[0] for link in self.year.links} | {p.name for p in after.held}
            for plot in block.held + tuple(set(block.plots) - set(block.waiting)):
                if plot.name not in linked:
                    self._link(plot, plot, "retained")

    def _changed(self, block):
        possible = _possible(block)
        steps = [step for step in STEPS if possible[step]]
        step = self._random.choice(steps + ["redraw"] * 2 * ("redraw" in steps))
        self.year.steps.append(step)
        return getattr(self, f"_{step}")(block, self._random.choice(possible[step]))

    def _new(self, like, west, east, brings_code=True):
        number = next(self._numbers)
        return Plot(f"n{number}", f"c{number}", west, east, like.depth, 0, brings_code)

    def _link(self, old, new, event, weight=1.0):
        self.year.links.append((old.name if old else "", new.name if new else "", event, weight))

    def _edit(self, block, old):
        new = replace(old, value=old.value + 1)
        self._link(old, new, "retained")
        return _with(block, [old], [new])

    def _move(self, block, old):
        new = replace(old, depth=DEPTH if old.depth < DEPTH else DEPTH - 30)
        self._link(old, new, "changed")
        return _with(block, [old], [new])

    def _split(self, block, old, lasts=False):
        cut = old.west + old.width * self._random.choice([0.25, 0.5, 0.75])
        brings_code = self._random.random() < 0.5
        spans = pairwise((old.west, cut, old.east))
        parts = [self._new(old, *span, brings_code) for span in spans]
        if lasts:
            parts[0] = replace(old, east=cut)
        for part in parts:
            event = "changed" if part.name == old.name else "detached" if lasts else "split"
            self._link(old, part, event, part.width / old.width)
        return _with(block, [old], parts)

    def _detach(self, block, old):
        return self._split(block, old, lasts=True)

    def _merge(self, block, pair, lasts=False):
        span = pair[0].west, pair[1].east
        whole = self._new(pair[0], *span, self._random.random() < 0.5)
        if lasts:
            whole = replace(self._random.choice(pair), west=span[0], east=span[1])
        for old in pair:
            event = "changed" if whole.name == old.name else "annexed" if lasts else "merged"
            self._link(old, whole, event)
        return _with(block, pair, [whole])

    def _annex(self, block, pair):
        return self._merge(block, pair, lasts=True)

    def _retire(self, block, old):
        self._link(old, None, "retired")
        return replace(_with(block, [old], []), gone=(*block.gone, old))

    def _back(self, block, plot):
        self._link(None, plot, "reinstated")
        gone = tuple(other for other in block.gone if other != plot)
        return replace(_with(block, [], [plot]), gone=gone)

    def _create(self, block, plot):
        """Another thing, in the very place of one that was retired."""
        new = self._new(plot, plot.west, plot.east)
        self._link(None, new, "created")
        return _with(block, [], [new])

    def _redraw(self, block, pair):
        """Two plots become three, which is a case."""
        a, b = pair
        edges = a.west, a.west + 0.7 * a.width, b.east - 0.7 * b.width, b.east
        new = tuple(self._new(a, *span) for span in pairwise(edges))
        block = _with(block, pair, new)
        return self._left_open(replace(block, held=pair, waiting=new, arose_in=self.year.label))

    def _in_case(self, block):
        step = self._random.choice(CASE_STEPS)
        self.year.steps.append(step)
        if step == "wait":
            after = self._left_open(block)
        elif step == "wait edited":
            edited = tuple(replace(plot, value=plot.value + 1) for plot in block.waiting)
            after = self._left_open(replace(_with(block, block.waiting, edited), waiting=edited))
        elif step == "revert":
            after = Block(_with(block, block.waiting, block.held).plots, block.gone)
        else:
            self.year.decisions |= {p.code: (step, "") for p in block.held + block.waiting}
            after = getattr(self, f"_{step}")(block)
        if not after.held:
            self.year.settled |= {plot.name: block.arose_in for plot in block.held}
        return after

    def _left_open(self, block):
        return block if self._policy == "carry" else self._linked(block)

    def _linked(self, block):
        for old in block.held:
            for new in block.waiting:
                if (shared := min(old.east, new.east) - max(old.west, new.west)) > 0:
                    self._link(old, new, "reorganized", shared / old.width)
        return Block(block.plots, block.gone)

    def _separate(self, block):
        for old in block.held:
            self._link(old, None, "retired")
        for new in block.waiting:
            self._link(None, new, "created")
        return Block(block.plots, block.gone + block.held)

    def _continues(self, block):
        """The outer plots last, under their new codes, and the middle one left the first."""
        (a, b), (west, middle, east) = block.held, block.waiting
        words = {a: "continues 1", west: "continues 1", middle: "linked 1"}
        words |= {b: "linked 2", east: "linked 2"}
        self.year.decisions |= {plot.code: tuple(word.split()) for plot, word in words.items()}
        self._link(a, a, "changed", 0.7)
        self._link(a, middle, "detached", 0.3)
        self._link(b, b, "changed")
        lasting = replace(west, name=a.name), replace(east, name=b.name)
        return Block(_with(block, [west, east], lasting).plots, block.gone)


def _with(block, old, new):
    plots = [*(plot for plot in block.plots if plot not in old), *new]
    return replace(block, plots=tuple(sorted(plots, key=lambda plot: plot.west)))


def _possible(block):
    """For each step, the plots or pairs that can take it."""
    pairs = [(a, b) for a, b in pairwise(block.plots) if (a.east, a.depth) == (b.west, b.depth)]
    on_free_ground = [
        gone
        for gone in block.gone
        if all(plot.east <= gone.west or gone.east <= plot.west for plot in block.plots)
    ]
    return {
        **dict.fromkeys(("edit", "move", "retire"), block.plots),
        **dict.fromkeys(("split", "detach"), tuple(p for p in block.plots if p.width >= 400)),
        **dict.fromkeys(("merge", "annex"), pairs),
        **dict.fromkeys(("back", "create"), on_free_ground),
        "redraw": [(a, b) for a, b in pairs if 1 / 3 <= a.width / b.width <= 3],
    }
