"""Which channels of a file are EEG, and what they are called."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal, NamedTuple

from affectkit.errors import InputError, listed, suggest
from affectkit.io.eeg.options import EEGOptions, microvolts_per
from affectkit.signals.eeg.montage import standard_name
from affectkit.signals.recording import detailed

# A column of times or markers is "read" once its reader has used it.
Kind = Literal["eeg", "eog", "trigger", "read", "other"]

_NOT_A_LETTER = r"(?![a-z])"
_KINDS_BY_LABEL: dict[Kind, re.Pattern[str]] = {
    "eog": re.compile(r"eog|^(?:[vh]eo[ulr]?|loc|roc|[lsi]o[12])" + _NOT_A_LETTER),
    "trigger": re.compile(
        r"^(?:status|sti ?\d+|stim(?:ulus)?|trig(?:ger)?s?|trg|events?|annotations?|elements"
        r"|(?:event[ _]?)?markers?[ _]?(?:\d+|channel|value(?:int)?|hardware)?"
        r"|event[ _]?(?:id|code)|(?:dig(?:ital)?|stim|event) .*trig.*|(?:trig|stim) .+)$"
    ),
    "other": re.compile(
        r"e[ck]g|emg|timestamp|^\W*$"
        r"|(?<![a-z])(?:aux|gsr|eda|ppg|resp|temp(?!or)|pleth|pulse|spo2|sao2|phot|erg|batt"
        r"|acc|gyr|magn|counter|interpolated|time|sample|index|packet|analog|digital|marker"
        r"|signal ?quality|contact|unnamed|not used|other|validation|impedance)"
        r"|^(?:cq|eq|pow|pm|mot|fe|mc|hsi|raw_?cq|plet|misc|pol|sync|dc|bip|hr|[xyz](?:_dir)?"
        r"|v?ref|vertex reference|gnd|cms|drl|dig|sti|bio|meg|mcg|light|sound|audio|event"
        r"|snore|(?:air)?flow|sawtooth"
        r"|fwbuffersize|fwclocktime|highbitflex|saturationflag|epoch|subject|trial|label|class)"
        + _NOT_A_LETTER
    ),
}
_EXTERNAL = re.compile(r"exg ?\d")  # BioSemi's loose electrodes, which may be anywhere.
# What an electrode may be called, if not by a standard name: E17, Nose, Fp1-F7, EEG left.
_LIKE_AN_ELECTRODE = re.compile(
    r"(?i)eeg.*|.*(?:mastoid|ear).*|[a-z]{0,4}[ _]?\d{0,3}[a-z']?(?: ?[-:] ?\w{1,5})*"
)
_NO_UNIT = {"", "n/a", "na", "none", "unknown", "?", "-"}


class Channel(NamedTuple):
    """A channel as its file describes it. `unit` is empty, and `kind` None, where it does not.

    A doubtful channel counts as EEG only if the options name it.
    """

    label: str
    unit: str = ""
    kind: Kind | None = None
    is_doubtful: bool = False

    @property
    def has_unit(self) -> bool:
        return self.unit.strip().lower() not in _NO_UNIT


def sort_channels(
    channels: Sequence[Channel], options: EEGOptions
) -> tuple[list[Channel], list[str]]:
    """Give every channel its kind and its final name, in file order, and say what changed."""
    described, notes = _sort_channels(tuple(channels), options)
    return list(described), list(notes)


# A study's files nearly always have the same channels.
@lru_cache(maxsize=16)
def _sort_channels(
    channels: tuple[Channel, ...], options: EEGOptions
) -> tuple[list[Channel], list[str]]:
    renamed = [
        channel._replace(label=new, is_doubtful=False)
        if (new := _new_name(channel.label, options))
        else channel
        for channel in channels
    ]
    kinds = _kinds(renamed, options)
    labels = [channel.label for channel in renamed]
    if options.channels is not None:
        labels, kinds = _as_listed(labels, kinds, options.channels)
    if "eeg" not in kinds:
        raise InputError(
            f"None of its channels ({listed(labels)}) looks like EEG. List those that are as "
            "`channels` under [eeg] in study.toml."
        )
    names = _standard_names(labels, kinds)
    notes = []
    # Not an error, since a study may name channels that only some of its files have.
    if absent := [name for _, name in unmatched_names([one.label for one in channels], options)]:
        sentence = "Under [eeg], study.toml names channels that the file lacks. Check the spelling."
        notes.append(detailed(sentence, listed(absent)))
    if changed := [f"{old} to {new}" for old, new in zip(labels, names, strict=True) if old != new]:
        notes.append(detailed("Channels were given their standard names.", listed(changed, most=4)))
    if others := [
        name for name, kind in zip(names, kinds, strict=True) if kind not in ("eeg", "read")
    ]:
        left_out = listed(dict.fromkeys(others))
        notes.append(detailed("Channels that are not EEG were left out.", left_out))
    described = zip(names, channels, kinds, strict=True)
    return [Channel(name, channel.unit, kind) for name, channel, kind in described], notes


def unmatched_names(labels: Sequence[str], options: EEGOptions) -> dict[tuple[str, str], list[str]]:
    """The `named_channels` that pick none of a file's labels, each with the names that would.

    >>> unmatched_names(["Cz", "EXG1"], EEGOptions(rename={"exg1": "M1"}, exclude=("M2", "C*")))
    {('exclude', 'M2'): ['Cz', 'M1']}
    """
    renamed = [_new_name(label, options) or label for label in labels]
    unmatched = {}
    for key, name in options.named_channels:
        choices = list(labels) if key == "rename" else renamed
        if key in ("exclude", "eog"):
            is_found = any(_is_among(label, [name]) for label in choices)
        else:
            is_found = name.lower() in map(str.lower, choices)
        if not is_found:
            unmatched[key, name] = choices
    return unmatched


def _new_name(label: str, options: EEGOptions) -> str | None:
    in_any_case = {old.lower(): new for old, new in options.rename.items()}
    return options.rename.get(label) or in_any_case.get(label.lower())


def number_copies(labels: Sequence[str]) -> dict[int, str]:
    """A label for each row that repeats an earlier one's, by which options can name it.

    >>> number_copies(["T8-P8", "Cz", "T8-P8"])
    {2: 'T8-P8 #2'}
    """
    if len(set(labels)) == len(labels):
        return {}
    seen, copies = Counter[str](), {}
    for row, label in enumerate(labels):
        seen[label] += 1
        if seen[label] > 1:
            copies[row] = f"{label} #{seen[label]}"
    return copies


def _kinds(channels: Sequence[Channel], options: EEGOptions) -> list[Kind]:
    kinds = [_kind(channel, options) for channel in channels]
    candidates = [row for row, kind in enumerate(kinds) if kind == "eeg"]
    voltages = {row for row in candidates if microvolts_per(channels[row].unit)}
    if not voltages and options.unit is None:
        for channel in (channels[row] for row in candidates):
            if channel.has_unit:
                raise InputError(
                    f"Channel {channel.label} is in '{channel.unit}', which is not a known unit "
                    'of voltage. Give the true unit under [eeg] in study.toml: unit = "uV".'
                )
    external = {row for row in candidates if _EXTERNAL.fullmatch(channels[row].label.lower())}
    for row in candidates:
        channel = channels[row]
        is_voltage = row in voltages or (standard_name(channel.label) and not channel.has_unit)
        if (voltages and not is_voltage) or (row in external and len(external) < len(candidates)):
            kinds[row] = "other"
    # Among standard names, a name that no electrode would have is the device's own channel.
    labels = {row: channels[row].label for row in candidates if kinds[row] == "eeg"}
    if sum(bool(standard_name(label)) for label in labels.values()) > len(labels) / 2:
        for row, label in labels.items():
            is_named = standard_name(label) or label in options.rename.values()
            if not is_named and not _LIKE_AN_ELECTRODE.fullmatch(label):
                kinds[row] = "other"
    return kinds


def _kind(channel: Channel, options: EEGOptions) -> Kind:
    if channel.kind == "read":
        return "read"
    if _is_among(channel.label, options.exclude):
        return "other"
    if _is_among(channel.label, options.eog):
        return "eog"
    if channel.label.lower() == (options.marker_column or "").lower() != "":
        return "trigger"
    if channel.kind is not None:
        return channel.kind
    if standard_name(channel.label):
        return "eeg"
    label = channel.label.lower().removeprefix("eeg.")
    unknown: Kind = "other" if channel.is_doubtful else "eeg"
    return next((kind for kind, words in _KINDS_BY_LABEL.items() if words.search(label)), unknown)


def _is_among(label: str, patterns: Sequence[str]) -> bool:
    spellings = (label, standard_name(label) or label) if patterns else ()
    return any(
        spelling.lower() == pattern.lower() or fnmatchcase(spelling.lower(), pattern.lower())
        for spelling in spellings
        for pattern in patterns
    )


def _as_listed(
    labels: list[str], kinds: list[Kind], wanted: Sequence[str]
) -> tuple[list[str], list[Kind]]:
    """Apply the option `channels`: choose by name, or name numbered channels in order."""
    keys = [(standard_name(label) or label).lower() for label in labels]
    by_key = {(standard_name(name) or name).lower(): name for name in wanted}
    missing = [name for key, name in by_key.items() if key not in keys]
    if not missing:
        return labels, [
            "eeg" if key in by_key else "other" if kind == "eeg" else kind
            for key, kind in zip(keys, kinds, strict=True)
        ]
    rows = [row for row, kind in enumerate(kinds) if kind == "eeg"]
    if len(missing) < len(wanted) or any(standard_name(labels[row]) for row in rows):
        raise InputError(
            f"It lacks channel {listed(missing)}, which `channels` under [eeg] in study.toml "
            f"lists. {suggest(missing[0], labels)}"
        )
    if len(rows) != len(wanted):
        raise InputError(
            f"It has {len(rows)} EEG channels, but `channels` under [eeg] in study.toml names "
            f"{len(wanted)}. Name each one, in order."
        )
    labels, kinds = list(labels), list(kinds)
    for row, name in zip(rows, wanted, strict=True):
        labels[row], kinds[row] = name, _kind(Channel(name), EEGOptions())
    return labels, kinds


def _standard_names(labels: Sequence[str], kinds: Sequence[Kind]) -> list[str]:
    """Standardise the labels of EEG channels, except where two would get the same name."""
    rows = [row for row, kind in enumerate(kinds) if kind == "eeg"]
    standard = {row: standard_name(labels[row]) for row in rows}
    counts = Counter(standard.values())
    names = list(labels)
    for row, name in standard.items():
        if name and counts[name] == 1:
            names[row] = name
    return names
