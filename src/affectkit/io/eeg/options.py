"""What an EEG file may not say about itself: the `[eeg]` table of study.toml."""

from functools import lru_cache
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

MICROVOLTS_PER = {"nv": 1e-3, "uv": 1.0, "mv": 1e3, "v": 1e6}


@lru_cache(maxsize=64)
def microvolts_per(unit: str) -> float | None:
    """Return the size of a unit in microvolts, or None if it is no voltage.

    >>> microvolts_per("millivolts"), microvolts_per("µV"), microvolts_per("µS")
    (1000.0, 1.0, None)
    """
    short = unit.strip().casefold().removesuffix("s")
    for word, letter in {"micro": "u", "μ": "u", "milli": "m", "nano": "n", "volt": "v"}.items():
        short = short.replace(word, letter)
    return MICROVOLTS_PER.get(short)


class EEGOptions(BaseModel):
    """Facts about a study's EEG files. Every one is optional."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    rate_hz: float | None = Field(None, gt=0, allow_inf_nan=False)
    """The sampling rate of files that give neither a rate nor time stamps, or a doubtful one."""
    unit: str | None = None
    """The unit of the stored values: V, mV, uV or nV. It overrules the file's own."""
    channels: tuple[str, ...] | None = None
    """Names, in order, for channels that the file only numbers; else the channels that are EEG."""
    rename: dict[str, str] = {}
    """New names by the file's labels."""
    exclude: tuple[str, ...] = ()
    """Channels that are not EEG; patterns such as `EXT*` work."""
    eog: tuple[str, ...] = ()
    """Eye channels whose labels do not say so."""
    stream: str | None = None
    """The name of the stream in an XDF file, or of the variable in a .mat or .npz file."""
    time_column: str | None = None
    """A table's column of time stamps, where its name is unusual."""
    marker_column: str | None = None
    """The column or channel of event codes, where its name is unusual."""
    trigger_mask: int | None = Field(None, gt=0, lt=2**32)
    """The bits of a trigger channel that hold the codes, such as 0xFF."""
    not_marks: tuple[str, ...] = ()
    """Labels of events that would else be taken to mark a break or a bad stretch."""
    axes: tuple[Literal["epochs", "channels", "samples"], ...] | None = None
    """The order of an array's axes."""
    data_format: Literal["auto", "int16", "int32"] = "auto"
    """How a Neuroscan .cnt file stores its samples, where its header does not tell."""

    @property
    def named_channels(self) -> list[tuple[str, str]]:
        """Each key and name that a single file may lack without being refused."""
        named = [(key, name) for key in ("rename", "exclude", "eog") for name in getattr(self, key)]
        return [*named, ("marker_column", self.marker_column)] if self.marker_column else named

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @field_validator("axes")
    @classmethod
    def _are_distinct(cls, axes: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if axes is not None and (len(set(axes)) < len(axes) or {"channels", "samples"} - set(axes)):
            raise ValueError(
                'Name "channels", "samples" and, if there are any, "epochs", once each'
            )
        return axes

    @field_validator("unit")
    @classmethod
    def _is_voltage(cls, unit: str | None) -> str | None:
        if unit is not None and microvolts_per(unit) is None:
            raise ValueError(f"'{unit}' is not a unit of voltage. Use V, mV, uV or nV")
        return unit
