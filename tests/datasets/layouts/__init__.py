"""Folders built to the benchmarks' published layouts, at any size.

Each `write_*(folder, people=..., ...)` returns the folder. The layouts' facts are written out
here a second time on purpose, so that a slip in a reader's table cannot pass.
"""

from tests.datasets.layouts.affec import write_affec
from tests.datasets.layouts.deap import write_deap
from tests.datasets.layouts.others import write_dreamer, write_esee, write_faced
from tests.datasets.layouts.seed import write_seed, write_seed_iv, write_seed_v

__all__ = [
    "write_affec",
    "write_deap",
    "write_dreamer",
    "write_esee",
    "write_faced",
    "write_seed",
    "write_seed_iv",
    "write_seed_v",
]
