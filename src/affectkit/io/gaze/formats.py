"""Pick the reader for an eye tracker's file, by asking each vendor's module."""

from pathlib import Path

from affectkit.errors import InputError
from affectkit.io import face
from affectkit.io.gaze import bids, eyelink, gazepoint, plain, pupil_labs, smi, tobii
from affectkit.io.gaze.columns import configured_roles
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.gaze.raw import RawGaze
from affectkit.io.head import export_head, head_table
from affectkit.io.tables import SampleFile, find_layout, read_sheet
from affectkit.modalities import GAZE_STREAMS

# Each has `HEADER_NAMES`, `recognises(file)` and `read(file, options)`.
TABLE_FORMATS = (pupil_labs, gazepoint, smi, tobii)
HEADER_NAMES = [name for module in (*TABLE_FORMATS, plain) for name in module.HEADER_NAMES]


def recognises(path: Path) -> bool:
    if path.suffix.lower() == ".asc":
        return True
    if path.suffix.lower() == ".xdf":
        from affectkit.io.xdf import holds_stream

        return holds_stream(path, GAZE_STREAMS)
    if face.recognises(path):  # OpenFace's tables have gaze columns too.
        return False
    head = export_head(path)
    if eyelink.is_asc(head) or smi.is_event_list(head) or plain.recognises(head):
        return True
    if (file := head_table(head, path, HEADER_NAMES)) is None:
        return False
    if pupil_labs.recognises(file):
        return pupil_labs.holds_samples(file)
    return any(device.recognises(file) for device in TABLE_FORMATS)


def read_raw(path: Path, options: GazeOptions) -> RawGaze:
    if path.is_dir():
        path = _main_table(path)
    if path.name.lower().endswith((".xdf", ".xdfz", ".xdf.gz")):
        from affectkit.io.gaze import xdf

        return xdf.read(path, options)
    if path.suffix.lower() in (".edf", ".idf"):
        raise InputError(
            f"{path}: this is a tracker's binary file. Convert it to text, with edf2asc for "
            "EyeLink or the IDF converter for SMI."
        )
    if bids.is_physio(path):
        return bids.read(path, options)
    # A column's number could also be a sample's value, and would make that row the header.
    named = [name for name in configured_roles(options).values() if not name.isdigit()]
    expect = [*HEADER_NAMES, *named]
    text = read_sheet(path, expect)
    if eyelink.is_asc(text) or (text[:1].isdigit() and ".asc" in path.suffixes):
        return eyelink.read(text, path, options)
    if smi.is_event_list(text):
        return smi.read_event_list(text, path, options)
    return read_samples(SampleFile.from_text(text, path, find_layout(text, path, expect)), options)


def read_samples(file: SampleFile, options: GazeOptions) -> RawGaze:
    devices = () if plain.is_configured(options) else TABLE_FORMATS
    return next((device for device in devices if device.recognises(file)), plain).read(
        file, options
    )


def other_files(path: Path) -> list[Path]:
    if path.is_dir():
        main = _main_table(path)
        return [main, *pupil_labs.siblings(main)]
    return bids.companions(path) if bids.is_physio(path) else pupil_labs.siblings(path)


def _main_table(folder: Path) -> Path:
    """The table to start from in a Pupil Labs export, or in the recording that holds one."""
    for name in pupil_labs.FILE_NAMES:
        for place in "", "exports/*/", "*/":
            found = [path for end in ("", ".gz") for path in folder.glob(f"{place}{name}.csv{end}")]
            if len({path.parent for path in found}) > 1:
                raise InputError(f"{folder}: it holds several exports. Name the folder of one.")
            if found:
                return found[0]
    raise InputError(
        f"{folder}: this folder holds no Pupil Labs export. Name the gaze file itself."
    )
