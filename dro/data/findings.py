"""What reading a file noticed that could change a result. `dro.data.guesses` turns each into a choice."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Finding:
    kind: Literal["missing_codes", "censored", "unit", "pair", "case", "code", "skipped_lines", "encoding"]
    subject: str
    """A column's name in the file; for skipped lines, their role; or the encoding."""
    values: tuple[str, ...] = ()
    """The codes, the censored values, the unit and an example, or the line numbers."""
    row_count: int = 0
    spellings: dict[str, str] = field(default_factory=dict)
    """For letter case, the commonest spelling of each variant."""
    is_applied: bool = True
