"""The options of `compare`, and the windows in which evoked responses are measured."""

import re
from typing import Any, NamedTuple

from pydantic import PositiveInt

from affectkit.errors import InputError
from affectkit.options import FeatureOptions, Names, Texts


class Component(NamedTuple):
    """The mean voltage over a window, at those of `channels` that a study has."""

    name: str
    start_s: float
    end_s: float
    channels: tuple[str, ...]


USUAL_COMPONENTS = (
    Component("N170", 0.13, 0.2, ("P7", "P8", "PO7", "PO8", "P9", "P10")),
    Component("EPN", 0.2, 0.3, ("O1", "Oz", "O2", "PO7", "PO8", "P7", "P8")),
    Component("P300", 0.3, 0.4, ("CPz", "P3", "Pz", "P4")),
    Component("LPP", 0.4, 0.8, ("Cz", "CP1", "CPz", "CP2", "Pz")),
)
_COMPONENT = re.compile(r"([^=]+)=\s*(\d*\.?\d+)\s*[-–]\s*(\d*\.?\d+)\s*s?\s*@(.*\w.*)")
LATEST_S = 10


def parse_component(text: Any) -> Component:
    """
    >>> parse_component("N400=0.3-0.5@Cz,Pz")
    Component(name='N400', start_s=0.3, end_s=0.5, channels=('Cz', 'Pz'))
    """
    found = _COMPONENT.fullmatch(str(text).strip())
    if not found or not float(found[2]) < float(found[3]) <= LATEST_S:
        raise InputError(
            f"--component {text}: give a name, a rising window in seconds up to {LATEST_S}, and "
            "electrodes, as in N400=0.3-0.5@Cz,Pz."
        )
    channels = tuple(filter(None, map(str.strip, found[4].split(","))))
    return Component(found[1].strip(), float(found[2]), float(found[3]), channels)


class CompareOptions(FeatureOptions):
    confound: Names = ()
    permutations: PositiveInt = 1000
    component: Texts = ()

    @property
    def components(self) -> tuple[Component, ...]:
        """The user's own windows."""
        own = tuple(map(parse_component, self.component))
        if len({one.name for one in own}) < len(own):
            raise InputError("--component: two windows have one name. Give each its own.")
        return own
