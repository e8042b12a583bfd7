"""Stimulus pictures."""
