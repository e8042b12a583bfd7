"""EmoTrans's tokens: one for each electrode and feature domain, and one for each face region."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from affectkit.features.blocks import Block
from affectkit.signals.face.regions import REGIONS, action_unit_region

DOMAINS = {
    "hjorth": "time",
    "moments": "time",
    "entropy": "time",
    "psd": "frequency",
    "dasm_power": "asymmetry",
    "rasm_power": "asymmetry",
    "wavelet": "wavelet",
    "correlation": "connectivity",
}
TOKEN_AXES = ("channel", "pair", "region")


def token_blocks(blocks: Mapping[str, Block]) -> dict[str, Block]:
    """Blocks with the axes (token, feature): one for each EEG domain and set of face measures."""
    groups: dict[str, list[Block]] = {}
    for name, block in blocks.items():
        if block.input == "eeg":
            # Powers have long tails. This is a logarithm for large values of either sign.
            tamed = replace(block, values=np.arcsinh(block.values))
            groups.setdefault(f"eeg_{DOMAINS.get(name, name)}", []).append(tamed)
        elif name == "action_units":
            groups[name] = [_by_region(block)]
        elif block.input == "face" and name != "face_crops":
            groups[name] = [block]
    return {name: _joined([_by_token(one) for one in group]) for name, group in groups.items()}


def _by_token(block: Block) -> Block:
    """Put the electrodes, their pairs or the regions first. A block with none is one token."""
    axis = next((axis for axis in TOKEN_AXES if axis in block.axes), None)
    if axis is None:
        return _token_block(block.flat[:, None], ["whole"], map("_".join, block.labels))
    values = np.moveaxis(block.values, 1 + list(block.axes).index(axis), 1)
    rest = replace(block, axes={name: one for name, one in block.axes.items() if name != axis})
    return _token_block(values, block.axes[axis], map("_".join, rest.labels))


def _by_region(units: Block) -> Block:
    names = units.axes["column"]
    homes = [action_unit_region(int(re.findall(r"\d+", name)[0])) for name in names]
    regions = [region for region in REGIONS if region in homes]
    values = np.where(np.equal.outer(regions, homes), units.values[:, None], np.nan)
    return Block(values, {"region": tuple(regions), "descriptor": names})


def _joined(blocks: Sequence[Block]) -> Block:
    values = np.concatenate([block.values for block in blocks], axis=2)
    names = [name for block in blocks for name in block.axes["feature"]]
    return _token_block(values, blocks[0].axes["token"], names)


def _token_block(values: np.ndarray, tokens: Iterable[str], names: Iterable[str]) -> Block:
    axes = {"token": tuple(tokens), "feature": tuple(names)}
    return Block(values.reshape(len(values), *map(len, axes.values())), axes)
