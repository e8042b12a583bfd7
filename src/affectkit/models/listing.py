"""What `affectkit models` lists, kept in a file, since importing every model takes seconds.

After changing a model's settings or first line, run `python -m affectkit.models.listing`.
"""

import json
from pathlib import Path
from typing import Any

from affectkit.models.registry import MODELS, model_class

LISTING = Path(__file__).with_suffix(".json")


def describe_models() -> dict[str, dict[str, Any]]:
    described = {}
    for name, place in MODELS.items():
        kind = model_class(name)
        described[name] = {
            "about": kind.__doc__.splitlines()[0],
            "inputs": kind.INPUTS,
            "settings": kind.SETTINGS.model_validate({}).model_dump(mode="json"),
            "is_network": place.startswith("networks."),
        }
    return described


def read_listing() -> dict[str, dict[str, Any]]:
    return json.loads(LISTING.read_bytes())


if __name__ == "__main__":
    lines = [f'"{name}": {json.dumps(one)}' for name, one in describe_models().items()]
    LISTING.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
