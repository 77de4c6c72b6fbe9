"""What a register knows beyond its latest layer, and tells the match."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ..cases.untouched import Carried
from ..link.as_committed import CommittedResult
from ..link.reinstatement import ReturnFinder


@dataclass(frozen=True, eq=False)
class FromRegister:
    issued: Collection[str] = ()  # every identifier that it has ever given out
    find_returns: ReturnFinder | None = None  # tells which of its retired features are back
    carried: Carried = field(default_factory=Carried)  # the cases that are still open
    committed: CommittedResult | None = None  # the result that stands, if a commit is repeated
