"""From a study's recordings to an emotion model you can trust."""

from pathlib import Path

import lazy_loader

from affectkit.io.scratch import house_compiled_code

__version__ = "0.2.0"

house_compiled_code(Path(__file__).parent)

# The names in __init__.pyi load on first use, which keeps `affectkit --help` instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
