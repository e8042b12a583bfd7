"""The words by which channels and files name body signals."""

import re

SIGNAL_WORDS = {
    "skin": {"eda", "gsr", "sc", "scl", "skin", "conductance", "electrodermal"},
    "ecg": {"ecg", "ekg"},
    "pulse": {"ppg", "bvp", "pulse", "plet", "pleth", "photoplethysmograph"},
    "breath": {"rsp", "resp", "respiration", "breath", "breathing", "pzt", "rip"},
    "temperature": {"temp", "temperature", "skt", "tmp"},
    "motion": {"acc", "accel", "acceleration", "accelerometer"},
}
TIME_WORDS = {"time", "timestamp", "timestamps", "onset", "seconds"}
INTERVAL_WORDS = {"rr", "rri", "rrs", "ibi", "ibis", "nn", "pp", "ppi", "interval", "intervals"}
# Enough to recognise a file by: words such as "skin" and "pulse" occur in questionnaires too.
DISTINCT_NAMES = ("eda", "gsr", "ecg", "ppg", "bvp", "respiration")
# Columns that a device derives from a signal, or that only share a word with it.
_OTHER_WORDS = {"rate", "bpm", "hr", "range", "quality", "peaks", "phasic", "tonic", "status"}
_OTHER_WORDS |= {"differentiated", "uncal", "ambient", "room", "bmp", "time", "timestamp"}
_OTHER_WORDS |= {"ibi", "rr", "interval"}
_RESCALED = re.compile(r"norm|(normali|standardi)[sz]ed|z(scored?)?|minmax")
_VALUE = re.compile(r'[,;\t] *"?(-?[\d.]+|n/a)"? *([,;\t]|$)')


def words(label: str) -> list[str]:
    """The words of a label, in lower case. A Shimmer's serial number is none, though it spell one.

    >>> words("GSR1 [µS]"), words("skinConductance"), words("Shimmer_5EDA_ACCX")
    (['gsr', 'us'], ['skin', 'conductance'], ['acc', 'x'])
    """
    label = re.sub(r"^Shimmer_[0-9A-F]{4}_", "", label)
    spaced = re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", label).casefold()
    spaced = re.sub(r"(?<=acc)(?=[xyz])", " ", spaced)
    return re.findall("[a-z]+", spaced.replace("μ", "u").replace("ω", "ohm"))


def kinds_named(label: str) -> list[str]:
    """The signals whose samples a label may name.

    >>> kinds_named("Skin temp"), kinds_named("Pulse rate"), kinds_named("S02_BVP")
    (['temperature'], [], ['pulse'])
    """
    own = set(words(label))
    if "contact" in own:  # Polar's "skin contact" is a flag.
        own.discard("skin")
    kinds = [kind for kind, known in SIGNAL_WORDS.items() if own & known and not own & _OTHER_WORDS]
    return ["temperature"] if "temperature" in kinds else kinds


def is_rescaled(label: str) -> bool:
    """Whether a label says that its signal was normalised, and so has lost its unit."""
    return any(map(_RESCALED.fullmatch, words(label)))


def names_signal(head: str) -> bool:
    """Whether a header names a body signal, other than in a file name such as `ecg.csv`.

    A list of channels or a log may name one too, but in a row that holds numbers.
    """
    names = "|".join((*DISTINCT_NAMES, "[rp]{2}.interval"))
    named = re.compile(rf"(?i)\b({names})\b(?!\.)|shimmer_\w+_cal\b")
    return any(named.search(line) and not _VALUE.search(line) for line in head.split("\n"))
