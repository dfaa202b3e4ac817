"""The one exception whose message is meant for users."""

import re
import traceback
from collections.abc import Collection
from difflib import get_close_matches


class UserError(ValueError):
    """Says what is wrong, with which value, and what to do."""


def unknown(kind: str, name: str, known: Collection[str]) -> UserError:
    """The error for a name that is not among the known ones, listing the likeliest first."""
    likeliest = get_close_matches(name, list(known), n=12, cutoff=0)
    more = f" and {len(known) - len(likeliest):,} more" if len(known) > len(likeliest) else ""
    return UserError(f"There is no {kind} {name!r}. Choose from {', '.join(map(repr, likeliest))}{more}.")


def within_limit(count: int, limit: int, what: str, advice: str = "") -> None:
    """Refuse input past one of the stated limits."""
    if count > limit:
        raise UserError(f"Too many {what}: {count:,}, and the limit is {limit:,}. {advice}".strip())


def for_the_log(error: BaseException) -> str:
    """Where an unexpected error arose, without its message, which could quote a cell."""
    return "".join([*traceback.format_tb(error.__traceback__), type(error).__name__])


def is_out_of_memory(error: Exception) -> bool:
    """Return whether an allocation failed. torch's CPU and MPS allocators raise a plain `RuntimeError`."""
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError)
        and bool(re.search("OutOfMemoryError|out of memory|DefaultCPUAllocator", repr(error)))
    )
