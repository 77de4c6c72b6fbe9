"""The one kind of failure that users meet. Every code is explained in `docs/errors.md`."""

from collections.abc import Iterable
from itertools import islice


class FeatureIdentityError(Exception):
    """A refusal with a stable code, and a message that names the cause and says what to do."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def some_of(values: Iterable[object], total: int | None = None, most: int = 5) -> str:
    """The first `most` values, for a message: `"a", "b" and 7 more`.

    Give `total` where `values` holds only the first few, or is slow to count.
    """
    rest = iter(values)
    shown = [f'"{str(value)[:80]}"' for value in islice(rest, most)]
    hidden = sum(1 for _ in rest) if total is None else total - len(shown)
    return ", ".join(shown) + (f" and {hidden:,} more" if hidden > 0 else "")
