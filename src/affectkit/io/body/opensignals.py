"""The text files of OpenSignals, the recorder of BITalino and biosignalsplux.

They hold the converter's counts. The formulas for units are those of PLUX's biosignalsnotebooks.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.io.body.channels import Channel, gather
from affectkit.io.body.columns import bare_rows
from affectkit.io.body.options import BodyOptions
from affectkit.io.markers import trigger_markers
from affectkit.signals.body.recording import Body

SIGNATURE = "# OpenSignals Text File Format"
# How sensors' names start, as in "EDABITREV", and the word that we know them by.
_SENSORS = {
    **{name: name for name in ("ECG", "EDA", "BVP", "PPG", "PZT", "RIP", "RESP", "TEMP", "NTC")},
    **dict.fromkeys(("XYZ", "ACC", "CACC"), "ACC"),
    "TMP": "TEMP",
}
_DIGITAL_INPUTS = ("I1", "I2", "DI")
_BITALINO_COUNTER = 16


def read_opensignals(text: str, path: Path, options: BodyOptions) -> Body:
    """Several devices stand side by side in one file, and start together."""
    lines = text[:100_000].split("\n", 3)
    if len(lines) < 4 or "EndOfHeader" not in lines[2]:
        raise InputError("Its three header lines are incomplete. Save it again in OpenSignals.")
    described = json.loads(lines[1].strip().removeprefix("#")).values()
    devices = sorted(described, key=lambda device: device.get("position", 0))
    names = [f"{at} {name}" for at, device in enumerate(devices) for name in device["column"]]
    rows, notes = bare_rows(text, path, names, skipped_lines=3).read()
    first, rate_hz = devices[0], float(devices[0]["sampling rate"])
    if len(rows) and "0 nSeq" in rows:
        rows = _with_lost_rows(rows, rows["0 nSeq"].to_numpy())
    channels = [
        one for at, device in enumerate(devices) for one in _channels(device, at, rows, options)
    ]
    body = gather(_by_port(channels, options), options)
    markers = [
        marker._replace(label=name)
        for name in _DIGITAL_INPUTS
        if f"0 {name}" in rows
        # An input rests at 0 or at 1, by the device, and a press changes it.
        for levels in [rows[f"0 {name}"].ffill().to_numpy()]
        for marker in trigger_markers(1.0 * (levels != levels[0]), rate_hz)
    ]
    started = pd.to_datetime(f"{first.get('date')} {first.get('time')}", errors="coerce", utc=True)
    return replace(
        body,
        is_local=True,
        markers=tuple(sorted(markers)),
        clock_s=None if pd.isna(started) else started.timestamp(),
        notes=(*notes, *body.notes),
    )


def _with_lost_rows(rows: pd.DataFrame, counter: np.ndarray) -> pd.DataFrame:
    """A row of NaN for each sample that the counter, which wraps around, passes over."""
    period = _BITALINO_COUNTER if counter.max() < _BITALINO_COUNTER else counter.max() + 1
    steps = np.nan_to_num(np.diff(counter) % period, nan=1).clip(min=1)
    if steps.sum() > 2 * len(rows):
        raise InputError("By its column nSeq most samples are lost. Save it again in OpenSignals.")
    slots = np.append(0, steps.cumsum()).astype(int)
    return rows.set_axis(slots).reindex(range(slots[-1] + 1))


def _channels(
    device: Mapping[str, Any], number: int, rows: pd.DataFrame, options: BodyOptions
) -> Iterator[Channel]:
    count, axes = len(device["sensor"]), iter("xyz")
    # The analogue channels are the last columns; only some devices list the others' resolution.
    ports, bits = device["column"][-count:], device["resolution"][-count:]
    for sensor, port, own_bits in zip(device["sensor"], ports, bits, strict=True):
        word = next(
            (word for start, word in _SENSORS.items() if sensor.upper().startswith(start)), ""
        )
        values = rows[f"{number} {port}"].to_numpy()
        unit = {"EDA": "uS", "ACC": "g"}.get(word, "")
        if not device.get("convertedValues"):
            # A port whose sensor was never chosen is "RAW", and only study.toml tells what it is.
            is_named = (options.skin or "").upper() in (port.upper(), f"{port.upper()} RAW")
            is_skin = is_named and sensor.upper() == "RAW" and not options.skin_unit
            if is_skin:
                # Early boards of two generations share this name, and their sensors' gains differ.
                unit = "arbitrary" if device["device"] == "bitalino" else "uS"
            values = _in_units("EDA" if is_skin else word, device["device"], values / 2**own_bits)
        name = {"NTC": "TEMP", "ACC": f"ACC {next(axes, '')}" if word == "ACC" else ""}.get(word)
        label = f"{port} {name or word or sensor}"
        yield Channel(label, unit, float(device["sampling rate"]), partial(np.asarray, values))


def _by_port(channels: list[Channel], options: BodyOptions) -> list[Channel]:
    """A channel that study.toml names by its port, such as `A3`, goes by that name."""
    given = (options.skin, options.ecg, options.pulse, options.breath, options.temperature)
    ports = {name.casefold() for name in (*given, *(options.motion or ())) if name}
    return [
        one._replace(label=port) if (port := one.label.split()[0]).casefold() in ports else one
        for one in channels
    ]


def _in_units(sensor: str, device: str, share: np.ndarray) -> np.ndarray:
    """Convert from a share of the converter's range. Sensors whose unit is of no use keep it."""
    is_bitalino = device.startswith("bitalino")
    inside = np.where((share > 0) & (share < 1), share, np.nan)
    if sensor == "EDA":
        return 1 / (1 - inside) if device == "bitalino" else 25 * share
    if sensor == "TEMP" and is_bitalino:
        return 100 * (3.3 * share - 0.5)
    if sensor in ("TEMP", "NTC"):
        log_ohm = np.log(1e4 * inside / (1 - inside))
        return 1 / (1.12764514e-3 + 2.34282709e-4 * log_ohm + 8.77303013e-8 * log_ohm**3) - 273.15
    if sensor == "ACC":  # The nominal gain; each sensor's own differs by some percent.
        return (share - 0.5) * (10.24 if is_bitalino else 13.1)
    return share
