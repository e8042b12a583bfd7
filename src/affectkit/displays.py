"""How our types show themselves in a notebook and at the prompt. Users' text stays text."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from typing import Any

MOST_ROWS, MOST_COLUMNS = 12, 15


class Displayed(ABC):
    """A type that shows as a title, followed by a few sentences and tables."""

    @abstractmethod
    def _display(self) -> Sequence[Any]:
        """The title, and then texts and DataFrames."""

    def __repr__(self) -> str:
        return f"<{self._display()[0]}>"

    def _repr_html_(self) -> str:
        return as_html(*self._display())


def as_html(title: str, *parts: Any) -> str:
    # Jupyter would set what stands between two dollar signs as a formula.
    head = f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(title)}</b></p>'
    return "".join([head, *map(_part, parts), "</div>"])


def _part(part: Any) -> str:
    if isinstance(part, str):
        return f"<p>{escape(part)}</p>"
    return part.to_html(
        index=False,
        max_rows=MOST_ROWS,
        max_cols=MOST_COLUMNS,
        float_format=lambda value: f"{round(value, 6):.3f}",
        na_rep="",
    )
