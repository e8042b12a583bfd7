"""Figures and one HTML page, from `Results` alone."""
