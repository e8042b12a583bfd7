"""Skin, heart, breath, temperature and motion, from wearables' exports and general formats."""

import re
import zipfile
from importlib import import_module
from pathlib import Path

from affectkit.errors import InputError, listed
from affectkit.io.body.names import DISTINCT_NAMES, kinds_named, names_signal
from affectkit.io.body.options import BodyOptions
from affectkit.io.body.zones import in_time_zone
from affectkit.io.dates import YEAR_LAST
from affectkit.io.files import reading
from affectkit.signals.body.recording import Body

__all__ = ["FORMATS", "BodyOptions", "companions", "may_have_wall_clock", "read_body", "recognises"]

# The module and function that read each kind of file; a module is imported when first needed.
FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".xlsx", ".gz"), "text.read_body_text"),
    **dict.fromkeys((".edf", ".bdf"), "edf.read_body_edf"),
    ".xdf": "xdf.read_body_xdf",
    ".zip": "folders.read_body_folder",
    ".acq": "biopac.read_biopac",
    **dict.fromkeys((".hea", ".dat"), "physionet.read_wfdb"),
}
# A date, or a Unix time in seconds or a smaller unit.
_WALL_TIME = re.compile(
    r"\b20\d\d[-/]\d\d?[-/]\d\d?(\b|T)|(?<![\d.])[12]\d{9}(\d{3}){0,3}\b|E\+?12\b|" + YEAR_LAST
)


def recognises(path: Path) -> bool:
    """Whether a file is in a device's format, or names a body signal in its header or streams."""
    suffix = path.suffix.lower()
    if suffix == ".xdf":
        from affectkit.io.xdf import holds_stream

        return holds_stream(path, DISTINCT_NAMES)
    if suffix == ".zip" or path.is_dir():
        return _holds_wristband_files(path)
    if suffix in (".acq", ".hea"):
        return True
    from affectkit.io.head import export_head

    head = export_head(path)
    is_named = kinds_named(path.name) and re.match(r"\d{4}|unix_timestamp|Phone timestamp", head)
    return bool(is_named) or head.startswith("# OpenSignals") or names_signal(head)


def companions(path: Path) -> list[Path]:
    """The files that are read beside this one."""
    if path.suffix.lower() not in (".hea", ".dat") or not path.with_suffix(".hea").is_file():
        return []
    from affectkit.io.body.physionet import record_files

    return record_files(path)


def may_have_wall_clock(path: Path) -> bool:
    """Whether a recording may be timed by date, as far as its name and first lines tell."""
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in (".zip", ".acq", ".hea", ".dat"):
        return path.exists()
    if suffix in (".edf", ".bdf") and path.is_file():
        from affectkit.io.eeg.edf_records import header_start_s

        with reading(path, "body"), path.open("rb") as file:
            return header_start_s(file.read(256)) is not None
    if suffix not in (".csv", ".tsv", ".txt", ".gz") or not path.is_file():
        return False
    from affectkit.io.head import read_head

    return bool(_WALL_TIME.search(read_head(path)))


def read_body(path: str | Path, options: BodyOptions | None = None) -> Body:
    """Read the body signals of a file or a device's folder, which may hold others too."""
    path, options = Path(path), options or BodyOptions()
    suffix = ".zip" if path.is_dir() else path.suffix.lower()
    if suffix not in FORMATS and path.exists():
        raise InputError(
            f"{path}: '{path.suffix}' is no known kind of body file. Use a device's folder, or "
            f"{listed(FORMATS)}."
        )
    with reading(path, "body"):
        module, function = FORMATS[suffix].split(".")
        read = getattr(import_module(f"{__name__}.{module}"), function)
        return in_time_zone(read(path, options), options)


def _holds_wristband_files(path: Path) -> bool:
    """Whether a folder or an archive has an `EDA.csv` or a `BVP.csv`, as Empatica's exports do."""
    if path.is_dir():
        names = [one.name for one in path.iterdir()]
    elif zipfile.is_zipfile(path):
        with reading(path, "body"), zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    else:
        return False
    return any(Path(name).name.casefold() in ("eda.csv", "bvp.csv") for name in names)
