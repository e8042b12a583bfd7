"""Tell which kind of body export a text is, and read it."""

from pathlib import Path

from affectkit.errors import InputError
from affectkit.io.body import empatica, opensignals
from affectkit.io.body.beat_lists import find_beat_column, read_beat_list
from affectkit.io.body.columns import bare_rows
from affectkit.io.body.names import INTERVAL_WORDS, SIGNAL_WORDS, TIME_WORDS, kinds_named, words
from affectkit.io.body.options import BodyOptions
from affectkit.io.body.table import read_body_samples
from affectkit.io.tables import MISSING, NUMBER, SampleFile, find_layout, read_sheet
from affectkit.signals.body.recording import Body

_EXPECTED = ("time", "eda", "gsr", "ecg", "ppg", "rr")


def read_body_text(path: Path, options: BodyOptions) -> Body:
    return body_of_text(read_sheet(path, _EXPECTED), path, options)


def body_of_text(text: str, path: Path, options: BodyOptions) -> Body:
    if text.startswith(opensignals.SIGNATURE):
        return opensignals.read_opensignals(text, path, options)
    if empatica.is_tags(path):
        return empatica.read_tags(text)
    if empatica.is_e4(text, path):
        return empatica.read_e4(text, path)
    if path.name in empatica.E4_FILES.values() and not _has_header(text):
        raise InputError(
            "It is named like an E4's file, but does not start with a line for the time and one "
            "for the rate. Use it as the device's portal gave it, or give it a header."
        )
    if _is_bare_list(text):
        if kinds_named(path.name) and not INTERVAL_WORDS & set(words(path.name)):
            raise InputError(
                "It has no header. Add a first line that names the column: ECG, EDA and so on "
                "for samples, or RR for the intervals between beats."
            )
        return read_beat_list(bare_rows(text, path, ["beats"]), "beats", options)
    file = SampleFile.from_text(text, path, find_layout(text, path, _EXPECTED))
    is_named = any((options.skin, options.ecg, options.pulse, options.breath))
    if (column := find_beat_column(file)) and not (is_named and len(file.columns) > 2):
        return read_beat_list(file, column, options)
    return read_body_samples(file, options)


def _has_header(text: str) -> bool:
    own = set(words(text[:2000]))
    return bool(own & TIME_WORDS) or any(own & known for known in SIGNAL_WORDS.values())


def _is_bare_list(text: str) -> bool:
    cells = [line.strip(' \t",;') for line in text[:2000].split("\n")[:-1]]
    filled = [cell for cell in cells if cell not in MISSING]
    return bool(filled) and all(map(NUMBER.fullmatch, filled))
