"""From a study's recordings to an emotion model you can trust."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, which keeps `affectkit --help` instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
