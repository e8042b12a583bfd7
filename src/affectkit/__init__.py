"""From a study's recordings to an emotion model you can trust."""

__version__ = "0.1.0"
