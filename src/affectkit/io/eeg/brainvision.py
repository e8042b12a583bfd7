"""BrainVision: a header, a marker file and the samples. MNE reads them; this checks them."""

import re
from pathlib import Path

from affectkit.errors import InputError

_SAMPLE_BYTES = {"INT_16": 2, "UINT_16": 2, "INT_32": 4, "IEEE_FLOAT_32": 4}


def named_files(header: Path) -> dict[str, Path]:
    """The files that a header names, by `DataFile` and `MarkerFile`."""
    fields = _fields(header)
    return {
        key: header.parent / fields[key] for key in ("DataFile", "MarkerFile") if fields.get(key)
    }


def check_parts(header: Path) -> None:
    """Refuse a recording whose files are missing or cut off; MNE would read what is left."""
    fields, files = _fields(header), named_files(header)
    for key, file in files.items():
        if not file.is_file():
            raise InputError(
                f"Its header names {file.name}, which is not beside it. Copy that file too; if "
                f"it was renamed, mend the line {key}= in the header."
            )
    if "DataFile" not in files or fields.get("BinaryFormat") not in _SAMPLE_BYTES:
        return
    frame_bytes = int(fields["NumberOfChannels"]) * _SAMPLE_BYTES[fields["BinaryFormat"]]
    n_samples, spare_bytes = divmod(files["DataFile"].stat().st_size, frame_bytes)
    markers = files["MarkerFile"].read_bytes() if "MarkerFile" in files else b""
    marked = [int(at) - 1 for at in re.findall(rb"(?m)^Mk\d+=[^,]*,[^,]*,(\d+)", markers)]
    promised = max([int(fields.get("DataPoints") or 1), *marked])
    if spare_bytes or n_samples < promised:
        cause = "in the middle of a sample" if spare_bytes else f"before sample {promised:,}"
        raise InputError(
            f"{files['DataFile'].name} is cut off: it ends after {n_samples:,} samples, {cause}. "
            "Copy or export it again."
        )


def _fields(header: Path) -> dict[str, str]:
    content = header.read_bytes()
    text = content.decode("utf-8" if b"Codepage=UTF-8" in content else "cp1252", "replace")
    return {key: value.strip() for key, value in re.findall(r"(?m)^(\w+) *=(.*)$", text)}
