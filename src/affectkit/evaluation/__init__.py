"""Held-out predictions, scores, statistics and controls."""
