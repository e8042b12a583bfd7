"""Skin conductance in µS, temperature in °C and acceleration in g, whatever the file's units."""

from collections.abc import Mapping

import numpy as np

from affectkit.errors import InputError
from affectkit.io.body.names import is_rescaled, words
from affectkit.io.body.options import BodyOptions
from affectkit.signals.body.recording import Trace

_MICROSIEMENS_PER = {"us": 1.0, "ns": 1e-3, "ms": 1e3, "arbitrary": 1.0}
_OHMS_PER = {"ohm": 1.0, "kohm": 1e3, "mohm": 1e6}
_UNIT_SPELLINGS = {
    **dict.fromkeys(("microsiemens", "microsiemen", "usiemens", "umho", "micromho"), "us"),
    **{"nanosiemens": "ns", "ohms": "ohm", "kohms": "kohm"},
    **dict.fromkeys(("mohms", "megohm", "megohms", "megaohm"), "mohm"),
}
# Not µV, which EEG files state for every channel, whatever it holds.
_VOLTS = frozenset({"v", "mv", "volt", "volts", "millivolts"})
# A loose electrode reads nearly nothing, but values in siemens are lower still.
_POSSIBLE_US = (0.0002, 200)
# Above this, a number is likelier as a resistance in kΩ than as a conductance in µS.
_USUAL_US = 30
_MOST_MEGOHMS = 10
_UNITS_PER_G = {"g": 1.0, "m": 9.80665, "mg": 1000.0}  # "m" is the first word of m/s².
E4_UNITS_PER_G = 64.0
_COUNTS_PER_G = (2048, 4096, 8192, 16384)  # 16 bits over ±16 to ±2 g


def convert_units(
    traces: dict[str, Trace], stated: Mapping[str, str], options: BodyOptions
) -> list[str]:
    """Convert the traces in place, and return notes. The `stated` texts may name their units."""
    notes: list[str] = []
    if skin := traces.get("skin"):
        traces["skin"], notes = _skin_in_us(skin, options.skin_unit or stated["skin"])
    if (warmth := traces.get("temperature")) and _is_fahrenheit(stated["temperature"]):
        traces["temperature"] = warmth._replace(samples=(warmth.samples - 32) / 1.8)
    if motion := traces.get("motion"):
        if per_g := options.motion_units_per_g or _units_per_g(motion, stated["motion"]):
            traces["motion"] = motion._replace(samples=motion.samples / np.float32(per_g))
        else:
            remedy = "Give motion_units_per_g under [body] in study.toml."
            if len(traces) == 1:
                raise InputError(f"The accelerometer's unit is unclear. {remedy}")
            del traces["motion"]
            notes.append(f"The accelerometer was not used, as its unit is unclear. {remedy}")
    return notes


def skin_rank(label: str) -> tuple[bool, bool, bool]:
    """Sorts a conductance before a resistance, and that before a channel without a unit."""
    unit = _skin_unit(label)
    is_unstated = unit in (None, "arbitrary")
    return "conductance" not in words(label), is_unstated, unit in _OHMS_PER


def _skin_unit(stated: str) -> str | None:
    named = (_UNIT_SPELLINGS.get(word, word) for word in words(stated))
    unit = next((word for word in named if word in _MICROSIEMENS_PER | _OHMS_PER), None)
    is_conductance = "resistance" not in words(stated)
    return unit or ("arbitrary" if is_rescaled(stated) and is_conductance else None)


def _skin_in_us(trace: Trace, stated: str) -> tuple[Trace, list[str]]:
    unit = _skin_unit(stated)
    if unit == "arbitrary":
        note = "Skin measures are in the device's own unit, not in µS."
        return trace._replace(is_arbitrary=True), [note]
    remedy = "Give the true unit under [body] in study.toml, such as skin_unit ="
    if not unit and "resistance" in words(stated):
        raise InputError(f'The skin resistance has no unit. {remedy} "kohm" or "Mohm".')
    if not unit and _VOLTS.intersection(words(stated)):
        raise InputError(
            f'The skin signal is in volts, which only its maker can turn into µS. {remedy} "uS" '
            'if that label is wrong, or "arbitrary" if the voltage rises with conductance.'
        )
    if unit in _OHMS_PER:
        samples = 1e6 / (_OHMS_PER[unit] * np.where(trace.samples > 0, trace.samples, np.nan))
    else:
        samples = trace.samples * _MICROSIEMENS_PER[unit or "us"]
    touching = samples[samples > 0]
    lowest_us, level_us = (
        0 if unit else _POSSIBLE_US[0],
        np.median(touching) if len(touching) else 1,
    )
    if not lowest_us < level_us < _POSSIBLE_US[1]:
        raise InputError(
            f'A skin conductance of {level_us:.3g} µS is impossible. {remedy} "kohm", "nS" or '
            '"arbitrary".'
        )
    if not unit and _may_be_resistance(trace, level_us):
        sign, name = ("kΩ", "kohm") if level_us > _MOST_MEGOHMS else ("MΩ", "Mohm")
        raise InputError(
            f"The skin signal has no unit, and its {level_us:.3g} may be {sign} or µS. {remedy} "
            f'"{name}" or "uS".'
        )
    is_code = (samples > _POSSIBLE_US[1]) | ((trace.samples < 0) & (trace.samples % 1 == 0))
    samples = np.where(is_code, np.float32(np.nan), samples)
    notes = [] if unit else ["The file gives no unit for the skin; its values fit µS."]
    return trace._replace(samples=samples), notes


def _may_be_resistance(trace: Trace, level: float) -> bool:
    """Sweat raises a conductance within a second or two, and it recovers slowly."""
    count = max(round(trace.rate_hz), 1)
    seconds = trace.samples[: len(trace.samples) // count * count].reshape(-1, count).mean(axis=1)
    changes = np.diff(seconds[seconds > 0])
    if len(changes) < 20:
        return level > _USUAL_US
    low, usual, high = np.quantile(changes, [0.05, 0.5, 0.95])
    rise, fall = high - usual, usual - low
    # A wristband that slips falls fast too, so a usual level is doubted only on strong evidence.
    return bool(rise <= 1.5 * fall if level > _USUAL_US else fall > 3 * rise > 0)


def _is_fahrenheit(stated: str) -> bool:
    return bool({"f", "degf", "fahrenheit"} & set(words(stated)))


def _units_per_g(motion: Trace, stated: str) -> float | None:
    """The unit that is named, or else the one in which the sensor feels gravity."""
    for word in reversed(words(stated)):
        if word in _UNITS_PER_G:
            return _UNITS_PER_G[word]
    sizes = np.linalg.norm(motion.samples[motion.is_known], axis=1)
    gravity = np.median(sizes) if len(sizes) else 0
    known = (*_UNITS_PER_G.values(), E4_UNITS_PER_G, *_COUNTS_PER_G)
    return next((per_g for per_g in known if 0.8 < gravity / per_g < 1.2), None)
