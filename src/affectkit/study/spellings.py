"""Which cells spell the same name or label, and which look like a slip in typing another."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import partial

import pandas as pd

MEDIA = r"\.(?:mp4|mov|avi|mkv|webm|wmv|mpe?g|jpe?g|png|bmp|gif|wav|mp3|ogg)$"
PREFIXES = {
    "subject": re.compile(r"^(?:sub(?:j|ject)?|participant|pp?|s|vp|id)p?(?=\d+$)|^sub(?=p\d)"),
    "session": re.compile(r"^(?:ses(?:s|sion)?|s)(?=\d+$)"),
}
NUMBERED = re.compile(r"([^\W\d]*)(\d+)")
RARER = 4  # A slip is at least this many times rarer than the word that was meant.
MOST_WORDS = 500


def label_key(label: str) -> str:
    """What the spellings of one label have in common.

    >>> {label_key(one) for one in ("No match", "no_match.", "NO  MATCH", "'nomatch'")}
    {'nomatch'}
    """
    text = unicodedata.normalize("NFKC", label).casefold().strip("'\"‘’“”").rstrip(".")
    text = re.sub(r"(?<![\d.,])0+(?=\d)", "", text)
    return re.sub(r"(?<=[^\W\d_])[-_\s]+(?=[^\W_])|(?<=\d)[-_\s]+(?=[^\W\d_])", "", text)


def keys_of(labels: pd.Series) -> pd.Series:
    return labels.map({label: label_key(label) for label in labels.unique()}).astype(str)


def bare_name(name: str) -> str:
    """A media file's name without folder and suffix; any other name as it is."""
    return re.sub(rf"(?i)^.*?([^/\\]*){MEDIA}", r"\1", name)


def name_keys(names: Iterable[str], kind: str) -> dict[str, str]:
    """For each subject, session, trial or stimulus, a key that its other spellings share.

    >>> set(name_keys(["001", "1.0", "P 01", "sub-1"], "subject").values())
    {'1'}
    """
    keys = {name: _name_key(name, kind) for name in dict.fromkeys(names)}
    plain = set(keys.values())
    # `a.wav` and `a.mp4` are two stimuli, but `a` and `a.mp4` are one.
    keys = {
        name: bare if (bare := re.sub(MEDIA, "", key)) in plain else key
        for name, key in keys.items()
    }
    # `3` is `clip3` where no other word goes with numbers; `c3` is no spelling of `p3`.
    numbered = {name: parts for name, key in keys.items() if (parts := NUMBERED.fullmatch(key))}
    if len({parts[1] for parts in numbered.values()} - {""}) == 1:
        keys |= {name: parts[2] for name, parts in numbered.items()}
    elif kind in PREFIXES:
        keys = {name: PREFIXES[kind].sub("", key) for name, key in keys.items()}
    return keys


def _name_key(name: str, kind: str) -> str:
    key = re.sub(r"^(\d+)[.,]0*$", r"\1", label_key(name).replace("\\", "/"))
    if kind == "subject":
        letters = unicodedata.normalize("NFKD", key)
        key = re.sub("[\u0300-\u036f]", "", letters).lstrip("#")
        if parts := re.fullmatch(r"([a-z]?)([\do]*\d[\do]*)", key):  # The letter O for a zero.
            key = f"{parts[1]}{parts[2].replace('o', '0').lstrip('0') or 0}"
    return re.sub(r"(?<=\d)[_\s]+(?=\d)", "-", key)


def find_slip(cells: pd.Series, rarer: float = RARER) -> tuple[str, str] | None:
    """A rare word that is nearly a common one, and that one.

    >>> find_slip(pd.Series(["happy"] * 8 + ["unhappy", "hapy"]))
    ('hapy', 'happy')
    """
    counts = Counter(cell for cell in cells if cell and not re.search(r"\d", cell))
    if len(counts) > MOST_WORDS:
        return None
    for rare, count in counts.items():
        common = (word for word, more in counts.items() if more >= rarer * count)
        if meant := next(filter(partial(_is_slip, rare), common), None):
            return rare, meant
    return None


def _is_slip(typed: str, meant: str) -> bool:
    """Whether one letter was added, lost, swapped or changed, or the word was cut short."""
    short, long = sorted((typed.casefold(), meant.casefold()), key=len)
    at = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    if len(short) == len(long):
        if long[at : at + 2] == short[at : at + 2][::-1] and long[at + 2 :] == short[at + 2 :]:
            return len(long) > 2 and not meant.isupper()
        # Codes such as HVLA, groupB or 'type b' differ by one letter on purpose.
        is_in_word = meant[at : at + 1].islower() and meant[max(at - 1, 0)].isalpha()
        return len(long) > 4 and is_in_word and long[at + 1 :] == short[at + 1 :]
    if len(typed) == 1:  # An initial, as M is for male.
        return at == 1 and len(meant) > 2
    if long in (f"a{short}", f"{short}less", f"{short}free") or len(short) < 3:  # Opposites.
        return False
    return long[at + 1 :] == short[at:] or (at == len(short) and long.isalpha())
