"""AFFEC: 72 people watch acted expressions in four runs; EEG, gaze, face and skin, in BIDS."""

import gzip
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from affectkit.datasets.layout import Contents, Files, member, require_columns
from affectkit.io.files import read_text, reading
from affectkit.io.tables import Layout, SampleFile, read_table
from affectkit.signals.recording import Recording
from affectkit.study.config import Config
from affectkit.study.notes import Note
from affectkit.study.sources import PartsReader, Source

RATINGS = ("f_emotion_v", "f_emotion_a", "p_emotion_v", "p_emotion_a")
_RUN = r"sub-([a-z0-9]+)_task-fer_run-(\d+)"
_CLOCKS = Note(
    "Each stream's first sample was taken as time 0 of its run, as in AFFEC's own tools."
)


def recognises(files: Files) -> bool:
    return bool(files.find(rf"{_RUN}_events\.tsv")) and bool(files.find(rf"{_RUN}_beh\.tsv"))


def contents(files: Files, shipped: bool) -> Contents:
    found = Contents(notes=[_CLOCKS], tables={"scales": {name: [1, 9] for name in RATINGS}})
    sheets, eeg = files.find(rf"{_RUN}_beh\.tsv"), files.find(rf"{_RUN}_eeg\.edf")
    streams = files.find(rf"{_RUN}_recording-([a-z]+)_physio\.tsv\.gz")
    for key, path in files.find(rf"{_RUN}_events\.tsv").items():
        run = {"subject": path.name.partition("_")[0], "session": key[1]}
        signals: dict[str, Path | Source | None] = {"eeg": eeg.get(key)}
        for modality, names, reader in (
            ("gaze", ("gaze", "pupil"), read_gaze),
            ("face", ("videostream",), read_face),
            ("body", ("gsr",), read_skin),
        ):
            tables = [streams[*key, name] for name in names if (*key, name) in streams]
            signals[modality] = _source(
                [one for one in tables if _is_usable(one, found.notes)], reader
            )
        found.rows += [run | trial | signals for trial in _trials(path, sheets.get(key))]
    if listing := files.one(r"participants\.tsv"):
        people = _read(listing, "participant_id").rename(columns={"participant_id": "subject"})
        people["subject"] = "sub-" + people["subject"].str.removeprefix("sub-")
        found.facts.append((str(listing), "subject", _with_one_spelling_of_gender(people)))
        found.note_absent(people["subject"], range(4))
    # AFFEC's landmarks are its participants'. Those of the actors can come only from the user.
    if (clips := files.folder / "stimuli.csv").is_file():
        found.facts.append((str(clips), "stimulus", _read(clips, "stimulus")))
    return found


def _read(path: Path, *columns: str) -> pd.DataFrame:
    table = read_table(path, expect=columns)
    require_columns(table, columns, path)
    return table.replace("n/a", "")


def _with_one_spelling_of_gender(people: pd.DataFrame) -> pd.DataFrame:
    if "gender" not in people:
        return people
    spelt = people["gender"].str.casefold().replace({"f": "female", "m": "male"})
    return people.assign(gender=spelt)


def _trials(events_path: Path, sheet_path: Path | None) -> list[dict[str, object]]:
    """A trial is its video. The fixation just before it is a baseline."""
    events = _read(events_path, "onset", "duration", "flag", "trial", "trial_type", "stim_file")
    events = events[events["flag"].isin(["second_fix", "video"])]
    sheet = _read(sheet_path, "trial", "stim_file", *RATINGS) if sheet_path else None
    rows: list[dict[str, object]] = []
    for event in events.to_dict("records"):
        trial, span = (
            event["trial"].removesuffix(".0"),
            {name: event[name] for name in ("onset", "duration")},
        )
        if event["flag"] == "second_fix":
            rows.append({"trial": f"{trial} baseline", "baseline": True, **span})
            continue
        stimulus = _stimulus(event["stim_file"])
        shown = {"stimulus": stimulus, "trial_type": event["trial_type"]}
        rows.append({"trial": trial, **shown, **_ratings(sheet, trial, stimulus), **span})
    return rows


def _stimulus(stim_file: str) -> str:
    return Path(stim_file.replace("\\", "/")).stem


def _ratings(sheet: pd.DataFrame | None, trial: str, stimulus: str) -> dict[str, str]:
    """Join by the clip, and by the trial's number only where a clip was shown twice."""
    if sheet is None:
        return {}
    rows = sheet[sheet["stim_file"].map(_stimulus) == stimulus]
    if len(rows) > 1:
        rows = rows[rows["trial"].str.removesuffix(".0") == trial]
    return {name: rows[name].item() for name in RATINGS} if len(rows) == 1 else {}


def _sidecar(table: Path) -> Path:
    return table.with_name(table.name.replace(".tsv.gz", ".json"))


def _columns(table: Path) -> tuple[str, ...]:
    path = _sidecar(table)
    with reading(path, "benchmark"):
        return tuple(name.strip() for name in member(json.loads(read_text(path)), "Columns", path))


def _is_usable(table: Path, notes: list[Note]) -> bool:
    """Some runs have no face data, and some sidecars name other columns than their table has."""
    with reading(table, "benchmark"), gzip.open(table) as file:
        n_fields = file.readline(2**20).count(b"\t") + 1
    if n_fields > 3 and _sidecar(table).is_file() and n_fields == len(_columns(table)):
        return True
    text = "Left out: the stream is empty, or its sidecar does not name its columns."
    notes.append(Note(text, table.name))
    return False


def _source(tables: list[Path], reader: PartsReader) -> Source | None:
    if not tables:
        return None
    return Source(tables[0], reader=reader, companions=(*tables[1:], *map(_sidecar, tables)))


def _open(table: Path, unread: tuple[str, ...] = ()) -> SampleFile:
    columns = tuple("" if name in unread else name for name in _columns(table))
    return SampleFile.from_text(read_text(table), table, Layout("\t", 0, columns, len(columns)))


def read_gaze(path: Path, config: Config) -> Mapping[str, Recording]:
    """Join the gaze and pupil tables, which may have been unpacked into different folders."""
    from affectkit.io.gaze import GazeOptions, gazepoint
    from affectkit.io.gaze import columns as by_role
    from affectkit.io.gaze.raw import to_gaze

    options = config.table("gaze", GazeOptions)
    pupil = Path(path.parents[1].name, "beh", path.name.replace("-gaze_", "-pupil_"))
    pupils = (one for root in path.parents[2:4] for one in (root / pupil, *root.glob(f"*/{pupil}")))
    other = next((one for one in pupils if one.is_file() and _is_usable(one, [])), path)
    drafts = []
    for table in dict.fromkeys([path, other]):
        file = _open(table)
        roles, unit = gazepoint.find_roles(file.columns)
        columns, notes = by_role.load(file, roles | {"time": "onset"})
        columns["time"] = columns["time"] - columns["time"][0]
        drafts.append(gazepoint.to_draft(columns, unit, table, options, notes))
    for draft in drafts[1:]:
        drafts[0].add(draft)
    return {"": to_gaze(drafts[0], options)}


def read_face(path: Path, config: Config) -> Mapping[str, Recording]:
    from affectkit.io.face.options import FaceOptions
    from affectkit.io.face.table import read_face_samples

    # The owners go by `onset`, and not by OpenFace's own count.
    file = _open(path, unread=("frame", "timestamp") if "onset" in _columns(path) else ())
    face = read_face_samples(file, config.table("face", FaceOptions))
    return {"": replace(face, times_s=face.times_s - face.times_s[0])}


def read_skin(path: Path, config: Config) -> Mapping[str, Recording]:
    from affectkit.io.body.options import BodyOptions
    from affectkit.io.body.table import read_body_samples

    defaults = BodyOptions(skin="GSR_Conductance_cal", time_column="onset", time_unit="s")
    own = config.table("body", BodyOptions).model_dump(exclude_unset=True)
    return {"": read_body_samples(_open(path), defaults.model_copy(update=own))}
