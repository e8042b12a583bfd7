"""The networks: a file for each paper, and the baselines grouped by the kind of their input.

A file holds the plain `nn.Module`, its settings, and the `NetworkModel` that feeds it features.
"""

from affectkit.errors import require

require("torch", "networks")
