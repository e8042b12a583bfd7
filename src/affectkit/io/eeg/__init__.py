"""EEG files of every format, and arrays and MNE objects, as `EEG` recordings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from affectkit.errors import InputError, listed
from affectkit.io.eeg.channels import Channel
from affectkit.io.eeg.options import EEGOptions
from affectkit.io.eeg.stored import Stored
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.recording import Marker

__all__ = ["FORMATS", "EEGOptions", "companions", "from_array", "from_mne", "read_eeg"]

_THROUGH_MNE = (
    *(".vhdr", ".ahdr", ".set", ".fif", ".fif.gz", ".cnt", ".gdf", ".eeg", ".mff", ".cdt"),
    *(".dat", ".data", ".nedf", ".nxe", ".lay", ".ns3", ".mefd"),
)
# The module and function that open each kind of file; a module is imported when first needed.
FORMATS = {
    ".edf": "edf.open_edf",
    ".bdf": "through_mne.open_bdf",
    **dict.fromkeys(_THROUGH_MNE, "through_mne.open_raw"),
}


def read_eeg(path: Path | str, options: EEGOptions | None = None) -> EEG:
    """Read the EEG channels of a continuous recording, in microvolts, with its markers."""
    path, options = Path(path), options or EEGOptions()
    with _reading(path):
        module, function = FORMATS[_suffix(path)].split(".")
        stored: Stored = getattr(import_module(f"{__name__}.{module}"), function)(path, options)
        return stored.to_eeg(options)


def from_mne(raw: Any, options: EEGOptions | None = None) -> EEG:
    """Copy the EEG channels and the annotations of an MNE `Raw` object."""
    from affectkit.io.eeg.through_mne import stored_raw

    return stored_raw(raw).to_eeg(options or EEGOptions())


def from_array(
    samples: Any,
    *,
    rate_hz: float,
    channels: Sequence[str],
    unit: str,
    markers: Sequence[Marker] = (),
) -> EEG:
    """Copy an array of shape (channels, samples).

    >>> eeg = from_array([[0.5, 0.25]], rate_hz=100, channels=["T3"], unit="mV")
    >>> eeg.channels, eeg.samples_uv.tolist()
    (('T7',), [[500.0, 250.0]])
    """
    samples = np.asarray(samples)
    if samples.ndim != 2 or len(samples) != len(channels):
        raise InputError(
            f"An array of shape {samples.shape} does not fit {len(channels)} channel names. "
            "Give one row for each channel."
        )
    if not 0 < rate_hz < np.inf:
        raise InputError(f"A sampling rate of {rate_hz} Hz is impossible. Give a positive one.")
    stored = Stored(
        [Channel(label, unit) for label in channels],
        lambda rows: samples[rows].astype(np.float32, copy=False),
        float(rate_hz),
        markers,
    )
    return stored.to_eeg(EEGOptions())


def companions(path: Path | str) -> list[Path]:
    """The other files whose content a recording depends on, for a cache's key."""
    path = Path(path)
    suffixes = {".vhdr": (".eeg", ".vmrk"), ".set": (".fdt",)}.get(path.suffix.lower(), ())
    return [path.with_suffix(suffix) for suffix in suffixes if path.with_suffix(suffix).is_file()]


def _suffix(path: Path) -> str:
    name = path.name.lower()
    if suffix := next((suffix for suffix in FORMATS if name.endswith(suffix)), None):
        return suffix
    raise InputError(
        f"'{path.suffix}' is not a known kind of EEG file. Use one of {listed(FORMATS, most=30)}."
    )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Name the file in every error. Libraries raise all kinds of them on a damaged file."""
    if not path.exists():
        raise InputError(f"{path}: There is no such file. Check its name and folder.")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(f"{path}: The file is empty. Copy or export it again.")
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(
            f"{path}: It cannot be read as a {path.suffix} EEG file ({error}). It may be damaged, "
            "cut off or of another format; copy or export it again."
        ) from error
