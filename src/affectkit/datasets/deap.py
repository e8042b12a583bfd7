"""DEAP: 32 people rate 40 music videos; EEG, body signals and, for 22, face video."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from affectkit.datasets.layout import (
    Contents,
    Files,
    LazyParts,
    as_eeg,
    electrodes,
    load_mat,
    member,
    require_columns,
    shaped,
    source,
)
from affectkit.datasets.pickles import load_pickle
from affectkit.errors import InputError, listed
from affectkit.io.files import reading
from affectkit.io.tables import read_table, to_numbers
from affectkit.signals.body.recording import Body, Trace
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.recording import Recording
from affectkit.study.config import Config
from affectkit.study.notes import Note
from affectkit.study.sources import PartsReader

RATINGS = ["valence", "arousal", "dominance", "liking"]
SHEET = "participant_ratings.csv"
_KEYS = ["participant_id", "trial", "experiment_id"]
# In the order of the preprocessed files. The originals have two orders, and are read by name.
CHANNELS = electrodes(
    """Fp1 AF3 F3 F7 FC5 FC1 C3 T7 CP5 CP1 P3 P7 PO3 O1 Oz Pz
    Fp2 AF4 Fz F4 F8 FC6 FC2 Cz C4 T8 CP6 CP2 P4 P8 PO4 O2"""
)
VIDEO_S, FIXATION_S, REST_S = 60, 5, 120
LAST_AT_TWENTE = 22
_SCREEN, _VIDEO = 1, 4
_UNRECORDED = {28: (24, 25, 26)}  # By person: the trials that the original file lacks.
PREPROCESSED_RATE_HZ = 128
PREPROCESSED_BASELINE_S = 3
PREPROCESSED_LOWEST_HZ = 4

_NO_DELTA = Note("DEAP's preprocessed EEG is filtered to 4-45 Hz, so delta is no default band.")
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


class FileFormat(NamedTuple):
    """How to read the preprocessed files, or the original BDF files."""

    baseline_s: int
    with_parts: Callable[..., pd.DataFrame]
    read_eeg: PartsReader
    read_body: PartsReader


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
    form = PREPROCESSED if recordings else ORIGINAL
    if form is PREPROCESSED:
        found.notes += [_NO_DELTA, _BOTH_FORMS] if originals else [_NO_DELTA]
    elif sheet is None:
        raise InputError(
            f"{files.folder}: DEAP's original files are in the order of showing and hold no "
            f"ratings. Put {SHEET} from the metadata archive in this folder."
        )
    recordings = recordings or originals
    videos = {} if sheet is None else files.find(r"s(\d\d)_trial(\d\d)\.avi")
    found.notes += [_NO_SHEET] if sheet is None else [_VIDEO_NUMBERS] if videos else []
    found.order_is_unknown = sheet is None

    for number in sorted({key[0] for key in (*recordings, *videos)}):
        subject, path = {"subject": f"s{number:02}"}, recordings.get((number,))
        trials = None if sheet is None else sheet[sheet["participant_id"] == number]
        if path:
            trials = form.with_parts(trials, path, found.notes)
        if path and form is ORIGINAL and find_events(path).rest:
            found.rows.append(subject | _baseline("rest", form, path, "rest"))
        faces = {trial: video for (person, trial), video in videos.items() if person == number}
        found.rows += [subject | row for row in _rows(trials, form, path, faces)]
    found.note_absent(f"s{number:02}" for number in range(1, 33))
    return found


def _rows(
    trials: pd.DataFrame, form: FileFormat, path: Path | None, faces: dict[int, Path]
) -> Iterator[dict[str, Any]]:
    """Each part of a file begins with a baseline, which the face videos do not have."""
    for trial in trials.to_dict("records"):
        place, part = trial["trial"], trial.get("part")
        if part:
            yield _baseline(f"{place} baseline", form, path, part) | {"duration": form.baseline_s}
        yield {
            "trial": place,
            "stimulus": f"video{trial['experiment_id']:02}",
            **{name: trial[name] for name in (*RATINGS, "familiarity") if name in trial},
            **_signals(form, path if part else None, part),
            "face": faces.get(place),
            "eeg_onset": form.baseline_s,
            "body_onset": form.baseline_s,
        }


def _baseline(name: str, form: FileFormat, path: Path | None, part: object) -> dict[str, Any]:
    return {"trial": name, "baseline": True, **_signals(form, path, part)}


def _signals(form: FileFormat, path: Path | None, part: object) -> dict[str, Any]:
    return {"eeg": source(path, part, form.read_eeg), "body": source(path, part, form.read_body)}


def read_sheet(files: Files) -> pd.DataFrame | None:
    """The ratings, which alone link the order of showing to the videos.

    The sheet may lie beside the folder that was named.
    """
    beside = (files.folder.parent / folder / SHEET for folder in ("", "metadata_csv"))
    path = files.one(SHEET) or next(filter(Path.is_file, beside), None)
    if path is None:
        return None
    table = read_table(path, expect=_KEYS).rename(columns=str.casefold)
    require_columns(table, (*_KEYS, *RATINGS), path)
    columns = table.columns.intersection([*_KEYS, *RATINGS, "familiarity"])
    sheet = pd.DataFrame({name: to_numbers(table[name], path) for name in columns}, table.index)
    twice = sheet.duplicated(_KEYS[:2]) | sheet.duplicated(_KEYS[::2])
    if (wrong := twice | sheet[_KEYS].isna().any(axis=1)).any():
        raise InputError(
            f"{path}, line {wrong.idxmax()}: a trial or video is empty or repeated. Mend it."
        )
    return sheet.astype(dict.fromkeys(_KEYS, int)).sort_values(_KEYS)


class Events(NamedTuple):
    """Start and end, in seconds, of the rest and of each video with the fixation before it."""

    rest: tuple[float, float] | None
    videos: list[tuple[float, float]]


def find_events(path: Path) -> Events:
    """Read the events of an original file from the low byte of its last channel.

    MNE is not used: later files give that channel no name and set its higher bits, and it would
    decode all 48 channels.
    """
    from affectkit.io.eeg.edf_records import Records

    with reading(path, "benchmark"):
        file = Records.open(path)
    status = file.signals[-1]
    codes = file.digital(status) & 0xFF
    starts = np.flatnonzero(np.diff(codes, prepend=0))
    codes, times_s = codes[starts], starts / status.rate_hz
    videos = [(time_s - FIXATION_S, time_s + VIDEO_S) for time_s in times_s[codes == _VIDEO]]
    # The first screen is the start and the second the rest; later ones ask for ratings.
    screens_s = times_s[(codes == _SCREEN) & (times_s < (videos[0][0] if videos else 0))]
    rest = (screens_s[1], min(screens_s[1] + REST_S, videos[0][0])) if len(screens_s) > 1 else None
    return Events(rest, videos)


def _original_parts(trials: pd.DataFrame, path: Path, notes: list[Note]) -> pd.DataFrame:
    """Add to one person's trials, in the order of showing, the `part` of the file; 0 for none."""
    n_videos = len(find_events(path).videos)
    recorded = np.ones(len(trials), bool)
    if n_videos < len(trials):
        recorded = ~trials["trial"].isin(_UNRECORDED.get(int(path.stem[1:]), ())).to_numpy()
    if n_videos != recorded.sum():
        raise InputError(
            f"{path}: its status channel marks {n_videos} videos, but {len(trials)} were rated, "
            "so ratings cannot be matched to them. Download it again, or remove it."
        )
    lost = (f"{path.stem} trial {trial}" for trial in trials["trial"][~recorded])
    notes += [Note("The original file has no marker for these trials.", name) for name in lost]
    return trials.assign(part=recorded.cumsum() * recorded)


def read_original_eeg(path: Path, config: Config) -> Mapping[str, Recording]:
    def eeg(volts: np.ndarray, rate_hz: float) -> EEG:
        scalp, eyes = np.split(1e6 * volts, [len(CHANNELS)])
        note = (
            "BioSemi records without a reference, so the mean of the 32 electrodes was taken off."
        )
        recording = as_eeg(scalp - scalp.mean(axis=0), rate_hz, CHANNELS, note)
        return replace(recording, eog_uv=(eyes[::2] - eyes[1::2]).astype(np.float32))

    return _cut_original(path, [*CHANNELS, "EXG1", "EXG2", "EXG3", "EXG4"], eeg)


def read_original_body(path: Path, config: Config) -> Mapping[str, Recording]:
    def body(signals: np.ndarray, rate_hz: float) -> Body:
        skin, breath, pulse = signals.astype(np.float32)
        if int(path.stem[1:]) <= LAST_AT_TWENTE:
            skin_us, note = skin / 1000, "Skin conductance was read as nS, as recorded at Twente."
        else:
            skin_us = 1e6 / np.where(skin > 0, skin, np.nan)
            note = "Skin resistance was read as ohm, as recorded at Geneva, and turned into µS."
        traces = {"skin": skin_us, "breath": 1e6 * breath, "pulse": 1e6 * pulse}
        return Body({kind: Trace(row, rate_hz) for kind, row in traces.items()}, notes=(note,))

    return _cut_original(path, ["GSR1", "Resp", "Plet"], body)


def _cut_original(
    path: Path, names: list[str], make: Callable[[np.ndarray, float], Recording]
) -> LazyParts:
    import mne

    from affectkit.io.eeg.mne_formats import quietly

    with reading(path, "benchmark"):
        raw = quietly(mne.io.read_raw_bdf, path, encoding="latin-1")
    if absent := [name for name in names if name not in raw.ch_names]:
        raise InputError(f"{path}: it lacks the channels {listed(absent)}. Download it again.")
    rate_hz = raw.info["sfreq"]

    def cut(start_s: float, end_s: float) -> Recording:
        with reading(path, "benchmark"):
            samples = raw.get_data(names, round(start_s * rate_hz), round(end_s * rate_hz))
        return make(samples, rate_hz)

    events = find_events(path)
    spans = {str(number): span for number, span in enumerate(events.videos, start=1)}
    spans |= {"rest": events.rest} if events.rest else {}
    return LazyParts({part: partial(cut, *span) for part, span in spans.items()})


def _preprocessed_parts(trials: pd.DataFrame | None, path: Path, notes: list[Note]) -> pd.DataFrame:
    """One person's trials with their `part` of the file: from the sheet, or the file's labels."""
    labels = shaped(_load(path, "labels"), (None, len(RATINGS)), path, "labels")
    numbers = np.arange(1, len(labels) + 1)
    if trials is None:
        if (labels < 1).any():
            raise InputError(
                f"{path}: it has ratings below 1, so it is from the copy of DEAP in which high "
                f"valence and arousal were flipped to 9 - x. Put {SHEET} from DEAP's metadata "
                "archive in the folder, or use the official download."
            )
        return pd.DataFrame(labels, columns=RATINGS).assign(
            trial=numbers, experiment_id=numbers, part=numbers
        )
    trials = trials[trials["experiment_id"].isin(numbers)]
    if len(trials) < len(labels):
        raise InputError(
            f"{path}: {SHEET} rates {len(trials)} of its {len(labels)} videos. Download it again."
        )
    if not np.allclose(labels[trials["experiment_id"] - 1], trials[RATINGS], atol=0.011):
        text = (
            f"The labels in the file differ from {SHEET}, as in the copy of DEAP with flipped "
            "valence and arousal. The sheet's were used."
        )
        notes.append(Note(text, path.name))
    return trials.assign(part=trials["experiment_id"])


def _load(path: Path, key: str) -> Any:
    stored = load_mat(path, [key]) if path.suffix.lower() == ".mat" else load_pickle(path)
    return member(stored, key, path)


def _videos(path: Path) -> dict[str, np.ndarray]:
    """Rows are in the videos' order, for everyone; each begins with the baseline."""
    data = shaped(_load(path, "data"), (None, 40, None), path, "data")
    return {str(number): signals for number, signals in enumerate(data, start=1)}


def read_preprocessed_eeg(path: Path, config: Config) -> Mapping[str, Recording]:
    def eeg(signals: np.ndarray) -> EEG:
        recording = as_eeg(signals[:32], PREPROCESSED_RATE_HZ, CHANNELS)
        return replace(recording, lowest_hz=PREPROCESSED_LOWEST_HZ)

    return LazyParts({part: partial(eeg, signals) for part, signals in _videos(path).items()})


def read_preprocessed_body(path: Path, config: Config) -> Mapping[str, Recording]:
    note = (
        "DEAP's preprocessed skin resistance may have lost its offset, so it cannot be turned "
        "into conductance. Skin measures are in kΩ with the sign reversed, not in µS."
    )

    def body(signals: np.ndarray) -> Body:
        rows = {"skin": signals[36] / -1000, "breath": signals[37], "pulse": signals[38]}
        traces = {
            kind: Trace(row.astype(np.float32), PREPROCESSED_RATE_HZ, is_arbitrary=kind == "skin")
            for kind, row in rows.items()
        }
        return Body(traces, notes=(note,))

    return LazyParts({part: partial(body, signals) for part, signals in _videos(path).items()})


PREPROCESSED = FileFormat(
    PREPROCESSED_BASELINE_S, _preprocessed_parts, read_preprocessed_eeg, read_preprocessed_body
)
ORIGINAL = FileFormat(FIXATION_S, _original_parts, read_original_eeg, read_original_body)
