"""DEAP: 32 people rate 40 music videos; EEG, body signals and, for 22, face video."""

from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from affectkit.datasets.deap import original, preprocessed
from affectkit.datasets.deap.sheet import RATINGS, SHEET, read_sheet
from affectkit.datasets.layout import Contents, Files, source
from affectkit.errors import InputError
from affectkit.study.notes import Note

_NO_DELTA = Note("DEAP's preprocessed EEG is filtered to 4-45 Hz, so its delta band is empty.")
_BOTH_FORMS = Note(
    f"The preprocessed files were read. For the originals, name their folder, with {SHEET} in it "
    "or beside it."
)
_NO_SHEET = Note(
    f"Without {SHEET} the order of showing is unknown, so trials are in the videos' order and no "
    "face video can be matched to them."
)
_VIDEO_NUMBERS = Note(
    "A face video's number was taken to be its place in the order of showing; the files "
    "themselves do not say."
)


def recognises(files: Files) -> bool:
    """Many labs call their files s01.mat or s01.bdf, so those need DEAP's folder or its sheet."""
    if files.one(r"(?:data_preprocessed_matlab/s\d\d\.mat|data_original/s\d\d\.bdf)"):
        return True
    if files.one(r"s\d\d\.dat"):
        return not files.one(r"s\d\d\.vhdr")  # BrainVision's samples may end in .dat too
    return bool(files.one(SHEET) and files.one(r"s\d\d(?:\.mat|\.bdf|_trial\d\d\.avi)"))


def contents(files: Files, shipped: bool) -> Contents:
    found = Contents(tables={"scales": {name: [1, 9] for name in RATINGS}})
    sheet = read_sheet(files)
    recordings, originals = (
        files.find(r"s(\d\d)\.mat") | files.find(r"s(\d\d)\.dat"),
        files.find(r"s(\d\d)\.bdf"),
    )
    form = preprocessed if recordings else original
    if form is preprocessed:
        found.notes += [_NO_DELTA, _BOTH_FORMS] if originals else [_NO_DELTA]
    elif sheet is None:
        raise InputError(
            f"{files.folder}: DEAP's original files are in the order of showing and hold no "
            f"ratings. Put {SHEET} from the metadata archive in this folder."
        )
    recordings = recordings or originals
    videos = {} if sheet is None else files.find(r"s(\d\d)_trial(\d\d)\.avi")
    found.notes += [_NO_SHEET] if sheet is None else [_VIDEO_NUMBERS] if videos else []

    for number in sorted({key[0] for key in (*recordings, *videos)}):
        subject, path = {"subject": f"s{number:02}"}, recordings.get((number,))
        trials = None if sheet is None else sheet[sheet["participant_id"] == number]
        if path:
            trials = form.with_parts(trials, path, found.notes)
        if path and form is original and original.find_events(path).rest:
            found.rows.append(subject | _baseline("rest", form, path, "rest"))
        faces = {trial: video for (person, trial), video in videos.items() if person == number}
        found.rows += [subject | row for row in _rows(trials, form, path, faces)]
    found.note_absent(f"s{number:02}" for number in range(1, 33))
    return found


def _rows(
    trials: pd.DataFrame, form: ModuleType, path: Path | None, faces: dict[int, Path]
) -> Iterator[dict[str, Any]]:
    """Each part of a file begins with a baseline, which the face videos do not have."""
    for trial in trials.to_dict("records"):
        place, part = trial["trial"], trial.get("part")
        if part:
            yield _baseline(f"{place} baseline", form, path, part) | {"duration": form.BASELINE_S}
        yield {
            "trial": place,
            "stimulus": f"video{trial['experiment_id']:02}",
            **{name: trial[name] for name in (*RATINGS, "familiarity") if name in trial},
            **_signals(form, path if part else None, part),
            "face": faces.get(place),
            "eeg_onset": form.BASELINE_S,
            "body_onset": form.BASELINE_S,
        }


def _baseline(name: str, form: ModuleType, path: Path | None, part: object) -> dict[str, Any]:
    return {"trial": name, "baseline": True, **_signals(form, path, part)}


def _signals(form: ModuleType, path: Path | None, part: object) -> dict[str, Any]:
    return {"eeg": source(path, part, form.read_eeg), "body": source(path, part, form.read_body)}
