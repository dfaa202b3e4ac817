"""Natural frequencies as HTML: icon arrays and labelled bars. They need no script and print well."""

from collections.abc import Iterable
from html import escape

from dro.figures.style import BLUE, ORANGE


def icon_array(right: int, title: str, words: str = "right", *, marked: bool = False) -> str:
    """A hundred people, filled where the model is right; or with `marked`, where they have the outcome."""
    first, rest = ("marked", "unmarked") if marked else ("yes", "no")
    icons = "".join(f'<i class="{first if place < right else rest}"></i>' for place in range(100))
    return (
        f'<figure class="people"><figcaption>{escape(title)}</figcaption>'
        f'<div role="img" aria-label="{right} of 100 {words}">{icons}</div>'
        f"<p><b>{right}</b> of 100 {words}</p></figure>"
    )


def bars(rows: Iterable[tuple[str, float, str]]) -> str:
    """Each row is a label, a length from -1 to 1, and the figure to print. Negative lengths are orange."""
    lines = (
        f'<span title="{escape(label)}">{escape(label)}</span>'
        f'<span><i style="width:{100 * abs(length):.1f}%;background:{BLUE if length >= 0 else ORANGE}"></i></span>'
        f"<b>{escape(figure)}</b>"
        for label, length, figure in rows
    )
    return f'<div class="bars">{"".join(lines)}</div>'
