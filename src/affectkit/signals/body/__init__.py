"""Skin conductance, heart and breathing: the recording type, and measures from NeuroKit2."""
