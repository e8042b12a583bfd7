"""Scores as text."""

from affectkit.evaluation.scores import Predictions


def score_text(value: float | None, scored: Predictions) -> str:
    """A headline score: a percentage for classes, else a correlation."""
    if value is None:
        return "–"
    return f"{value:.1%}" if scored.classes else f"{value:.2f}"


def headline(scored: Predictions) -> str:
    return score_text(scored.headline, scored)


def interval(scored: Predictions) -> str:
    bounds = scored.interval()
    return " to ".join(score_text(bound, scored) for bound in bounds) if bounds else "–"


def metric(scored: Predictions) -> str:
    return scored.metric.replace("_", " ")


def p_value(value: float) -> str:
    """
    >>> p_value(0.0312), p_value(1 / 1001)
    ('p = 0.031', 'p < 0.001')
    """
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"
