"""Time stamps: their unit, their order, and signals that were stamped apart."""

from pathlib import Path

import numpy as np

from affectkit.errors import InputError

UNITS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
# Narrower than the factor between two units, so only one unit can fit.
RATES_HZ = (4.0, 3000.0)
LONGEST_GAP_S = 24 * 3600
GAP_STEPS = 5
# Samples from two cameras arrive slightly out of order; a clock that restarts falls further.
MOST_LAG_S = 0.1


def usual_step(stamps: np.ndarray) -> float:
    """The median step forwards; 0 where there is none."""
    steps = np.diff(stamps[:100_000])
    steps = steps[steps > 0]
    return float(np.median(steps)) if len(steps) else 0.0


def time_unit(stamps: np.ndarray, stated: str | None, path: Path, notes: list[str]) -> str:
    """Check the stated unit against the rates that trackers have, or find the one that fits."""
    step = usual_step(stamps)
    fitting = [
        unit
        for unit, per_second in UNITS_PER_SECOND.items()
        if RATES_HZ[0] * step <= per_second <= RATES_HZ[1] * step
    ]
    if not step or stated in fitting:
        return stated or "s"
    if fitting and not stated:
        if fitting != ["s"]:
            notes.append(f"Time stamps were read as {fitting[0]}: no other unit fits a tracker.")
        return fitting[0]
    raise InputError(
        f"{path}: the time stamps step by {step:g}, which in {stated or 's'} is not an eye "
        f"tracker's rate. Give time_unit ({', '.join(UNITS_PER_SECOND)}) under [gaze] in "
        "study.toml."
    )


def in_order(
    time_s: np.ndarray, path: Path, lines: np.ndarray | None
) -> tuple[np.ndarray | slice, list[str]]:
    """Return the rows whose times rise strictly, and notes; refuse a clock that is broken."""

    def refusal(row: int, cause: str) -> InputError:
        place = f"sample {row + 1}" if lines is None else f"line {lines[row]}"
        return InputError(f"{path}, {place}: {cause}")

    notes = []
    rows: np.ndarray | slice = slice(None)
    steps_s = np.diff(time_s)
    if not (steps_s > 0).all() or np.isnan(time_s[:1]).any():
        rows = np.flatnonzero(~np.isnan(time_s))
        if len(rows) < len(time_s):
            notes.append("Rows without a time stamp were left out.")
        lag_s = np.maximum.accumulate(time_s[rows]) - time_s[rows]
        if (late := lag_s > MOST_LAG_S).any():
            raise refusal(
                rows[late.argmax()],
                f"time jumps back by {lag_s[late.argmax()]:g} s. If the file joins several "
                "recordings or people, export each to a file of its own.",
            )
        if lag_s.any():
            notes.append("Samples that were slightly out of order were sorted by time.")
        firsts = np.unique(time_s[rows], return_index=True)[1]
        if len(firsts) < len(rows):
            notes.append("Of samples with the same time stamp, only the first was kept.")
        if len(firsts) < 0.4 * len(rows):
            raise refusal(
                rows[np.argmax(np.diff(time_s[rows]) == 0) + 1],
                "most time stamps repeat, as when a spreadsheet has rounded them. Use the "
                "tracker's own export.",
            )
        rows = rows[firsts]
        steps_s = np.diff(time_s[rows])
    if len(steps_s) and steps_s.max() > LONGEST_GAP_S:
        raise refusal(
            np.arange(len(time_s))[rows][steps_s.argmax() + 1],
            f"time jumps ahead by {steps_s.max():g} s. Correct the time stamp, or split the file.",
        )
    if len(steps_s) and steps_s.max() > max(GAP_STEPS * usual_step(time_s[rows]), MOST_LAG_S):
        notes.append("The time stamps have gaps, which were kept as stretches without data.")
    return rows, notes


def resample(values: np.ndarray, time_s: np.ndarray, new_time_s: np.ndarray) -> np.ndarray:
    """Interpolate samples to other times; NaN beside a lost sample, in a gap and outside."""
    if np.array_equal(time_s, new_time_s):
        return values
    if not len(time_s):
        return np.full((len(new_time_s), *values.shape[1:]), np.nan)
    gaps = np.flatnonzero(np.diff(time_s) > GAP_STEPS * usual_step(time_s)) + 1
    time_s = np.insert(time_s, gaps, (time_s[gaps - 1] + time_s[gaps]) / 2)
    values = np.insert(values, gaps, np.nan, axis=0)
    return np.apply_along_axis(
        lambda signal: np.interp(new_time_s, time_s, signal, np.nan, np.nan), 0, values
    )
