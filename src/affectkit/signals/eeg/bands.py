"""Frequency bands: the usual five, and how a user names others."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from affectkit.errors import InputError, listed, suggest


class Band(NamedTuple):
    name: str
    low_hz: float
    high_hz: float


DEFAULT_BANDS = (
    Band("delta", 1, 4),
    Band("theta", 4, 8),
    Band("alpha", 8, 14),
    Band("beta", 14, 31),
    Band("gamma", 31, 45),
)

_RANGE = re.compile(
    r"(?:(?P<name>[^=:]+?)\s*[=:]\s*)?(?P<low>\d*\.?\d+)\s*[-–]\s*(?P<high>\d*\.?\d+)\s*(?:hz)?",
    re.IGNORECASE,
)


def parse_bands(texts: str | Iterable[str]) -> tuple[Band, ...]:
    """Read bands given by their usual name, as a range in Hz, or as both.

    >>> [tuple(band) for band in parse_bands("alpha, mu=8-13, 20-30")]
    [('alpha', 8, 14), ('mu', 8.0, 13.0), ('20-30', 20.0, 30.0)]
    """
    parts = texts.split(",") if isinstance(texts, str) else texts
    bands = tuple(_parse_band(part.strip()) for part in parts)
    names = [band.name for band in bands]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(f"--bands names {listed(repeated)} twice. Give each band its own name.")
    return bands


def _parse_band(text: str) -> Band:
    usual = {band.name: band for band in DEFAULT_BANDS}
    if text.casefold() in usual:
        return usual[text.casefold()]
    match = _RANGE.fullmatch(text)
    if not match:
        raise InputError(
            f"'{text}' is no band. {suggest(text, usual)} Or give a range in Hz: mu=8-13."
        )
    low_hz, high_hz = float(match["low"]), float(match["high"])
    if low_hz >= high_hz:
        raise InputError(f"The band '{text}' is empty. Give its lower edge first, as in 8-13.")
    return Band(match["name"] or f"{low_hz:g}-{high_hz:g}", low_hz, high_hz)


def bands_at_rate(
    asked: Sequence[Band] | None, rate_hz: float, lowest_hz: float = 0.0
) -> tuple[tuple[Band, ...], tuple[str, ...]]:
    """Return the bands to use at this rate, and notes on default bands that it cannot hold.

    A band that was asked for and lies beyond half the rate is an error. Default bands below
    `lowest_hz`, where the files hold nothing, are not used.
    """
    bands = tuple(asked or (band for band in DEFAULT_BANDS if band.high_hz > lowest_hz))
    held = tuple(band for band in bands if band.high_hz <= rate_hz / 2)
    causes = [
        f"{band.name} reaches {band.high_hz:g} Hz, but {rate_hz:g} Hz data stops at "
        f"{rate_hz / 2:g} Hz"
        for band in bands
        if band not in held
    ]
    if causes and (asked or not held):
        raise InputError(f"The band {causes[0]}. Choose lower bands with --bands.")
    return held, tuple(f"A band was left out: {cause}." for cause in causes)
