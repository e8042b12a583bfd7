"""eSEE-d: 48 people watch 10 clips while wearing a Pupil Core eye tracker.

The release holds MATLAB tables, which Python cannot decode, so this reads their export to CSV.
"""

from pathlib import Path

import numpy as np

from affectkit.datasets.layout import Contents, Files, require_columns
from affectkit.errors import InputError
from affectkit.io.tables import read_table, to_numbers
from affectkit.study.notes import Note

RATINGS = ("anger", "tenderness", "disgust", "sadness")
_RELEASE = r"eSEEd[^/]*\.mat"
_RULE = Note(
    "The files do not say which emotion a clip was meant to raise. `emotion` is the one that the "
    "person rated highest: neutral if all four are 0, and empty for a tie."
)


def recognises(files: Files) -> bool:
    return bool(_find(files, "annotation") or files.one(_RELEASE))


def contents(files: Files, shipped: bool) -> Contents:
    annotations, gaze = _find(files, "annotation"), _find(files, "pupil") | _find(files, "gaze")
    if not annotations:
        raise InputError(
            f"{files.one(_RELEASE)} holds MATLAB tables, which Python cannot read. In MATLAB, save "
            "the tables of Data(p).video(v) with writetable as sample_<pp>/gaze_<v>.csv, and "
            "likewise pupil, blinks and annotation. docs/datasets.md has the script."
        )
    found = Contents(notes=[_RULE], tables={"scales": {name: [0, 10] for name in RATINGS}})
    for subject, clip in sorted({*annotations, *gaze}):
        ratings = (
            _read_ratings(annotations[subject, clip]) if (subject, clip) in annotations else {}
        )
        identity = {"subject": f"{subject:02}", "trial": clip, "stimulus": f"clip{clip:02}"}
        found.rows.append(
            {
                **identity,
                "emotion": _strongest(ratings),
                **ratings,
                "gaze": gaze.get((subject, clip)),
            }
        )
    found.note_absent(f"{subject:02}" for subject in range(1, 49))
    return found


def _find(files: Files, table: str) -> dict[tuple[int, int], Path]:
    return files.find(rf"sample_(\d+)/{table}_(\d+)\.csv")


def _read_ratings(path: Path) -> dict[str, float]:
    table = read_table(path, expect=RATINGS).rename(columns=str.casefold)
    require_columns(table, RATINGS, path)
    if len(table) != 1:
        raise InputError(f"{path} has {len(table)} rows of ratings, not one. Export it again.")
    return {name: float(to_numbers(table[name], path)[0]) for name in RATINGS}


def _strongest(ratings: dict[str, float]) -> str:
    """The emotion rated highest, if there is just one.

    >>> [_strongest({"anger": a, "disgust": d}) for a, d in ((7, 2), (0, 0), (5, 5))]
    ['anger', 'neutral', '']
    """
    highest = np.max(list(ratings.values()) or np.nan)
    names = [name for name, rating in ratings.items() if rating == highest]
    return "neutral" if highest == 0 else names[0] if len(names) == 1 else ""
