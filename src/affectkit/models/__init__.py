"""Estimators, splits and calibration. Whatever learns across recordings lives here."""
