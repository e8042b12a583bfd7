"""Faces: the recording type, regions, tracking and descriptors."""
