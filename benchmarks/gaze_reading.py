"""Reading EyeLink ASC beside MNE and pymovements, and many small exports beside pandas."""

import tempfile
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.io.gaze import read_gaze
from benchmarks.harness import compare, is_quick, one_core

HEADER = """\
** CONVERTED FROM generated.edf using edfapi 4.2.1
** DATE: Wed Aug 20 07:00:45 2014
** TYPE: EDF_FILE BINARY EVENT SAMPLE TAGGED
** VERSION: EYELINK II 1
** SOURCE: EYELINK CL
** EYELINK II CL v5.03 Jul  3 2014
**

MSG\t999000 DISPLAY_COORDS 0 0 1279 1023
MSG\t999999 RECCFG CR 1000 2 1 L
MSG\t999999 GAZE_COORDS 0.00 0.00 1279.00 1023.00
START\t1000000 \tLEFT\tSAMPLES\tEVENTS
PRESCALER\t1
VPRESCALER\t1
PUPIL\tAREA
EVENTS\tGAZE\tLEFT\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2
SAMPLES\tGAZE\tLEFT\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2
"""


def write_asc(path, fixations):
    """Fixations of 300 ms at 1,000 Hz, each followed by a saccade and every tenth by a blink."""
    rng = np.random.default_rng(0)
    lines = [HEADER]
    now = 1_000_000

    def add_samples(points):
        nonlocal now
        for x, y in points:
            lines.append(f"{now}\t{x:7.1f}\t{y:7.1f}\t{1000 + now % 50:7.1f}\t...\n")
            now += 1

    places = rng.uniform(100, 900, (fixations + 1, 2))
    for number, ((x, y), target) in enumerate(pairwise(places)):
        lines.append(f"MSG\t{now} word {number}\nSFIX L   {now}\n")
        add_samples(rng.normal((x, y), 1, (300, 2)))
        lines.append(f"EFIX L   {now - 300}\t{now - 1}\t300\t{x:7.1f}\t{y:7.1f}\t   1025\n")
        start = now
        lines.append(f"SSACC L  {now}\n")
        if number % 10 == 5:
            lines.append(f"SBLINK L {now}\n")
            lines += [f"{now + step}\t   .\t   .\t    0.0\t...\n" for step in range(100)]
            now += 100
            lines.append(f"EBLINK L {start}\t{now - 1}\t100\n")
        add_samples(np.linspace((x, y), target, 40))
        ends = "\t".join(f"{value:7.1f}" for value in (x, y, *target))
        lines.append(f"ESACC L  {start}\t{now - 1}\t{now - start}\t{ends}\t   5.00\t    250\n")
    lines.append(f"END\t{now} \tSAMPLES\tEVENTS\tRES\t  35.00\t  35.00\n")
    path.write_text("".join(lines))


def pixel_difference(gaze, their_x_px):
    x_px = gaze.screen.convert(gaze.positions["left"], gaze.position_unit, "px")[:, 0]
    np.testing.assert_array_equal(np.isnan(x_px), np.isnan(their_x_px))
    return np.nanmax(np.abs(x_px - their_x_px))


def compare_asc(path):
    import mne
    import pymovements

    task = f"read ASC, {path.stat().st_size / 1e6:.1f} MB"
    compare(
        task,
        lambda: read_gaze(path),
        "MNE",
        lambda: mne.io.read_raw_eyelink(path, verbose="error"),
        lambda gaze, raw: pixel_difference(gaze, raw.get_data("xpos_left")[0]),
    )
    compare(
        task,
        lambda: read_gaze(path),
        "pymovements",
        lambda: pymovements.gaze.from_asc(path, events=True),
        lambda gaze, theirs: pixel_difference(gaze, theirs.samples["pixel"].list.get(0).to_numpy()),
    )


def compare_small_tables(folder, count):
    """pandas only parses; the checks and conversions are ours alone."""
    rng = np.random.default_rng(0)
    paths = [folder / f"trial{number}.csv" for number in range(count)]
    for path in paths:
        table = pd.DataFrame(rng.normal(4, 0.5, (900, 3)), columns=["x_deg", "y_deg", "pupil_mm"])
        table.assign(time=np.arange(900) / 300).to_csv(path, index=False, float_format="%.4f")
    compare(
        f"read {count} tables of 3 s",
        lambda: [read_gaze(path) for path in paths],
        "pandas.read_csv",
        lambda: [pd.read_csv(path) for path in paths],
        lambda ours, theirs: np.abs(ours[0].pupils["both"] - theirs[0]["pupil_mm"]).max(),
    )


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        one_core(),
        warnings.catch_warnings(action="ignore"),
    ):
        path = Path(folder) / "generated.asc"
        write_asc(path, fixations=20 if is_quick() else 1715)
        compare_asc(path)
        compare_small_tables(Path(folder), count=3 if is_quick() else 300)


if __name__ == "__main__":
    main()
