"""Signals that say whose they are, and carry their label for a model to find."""

import numpy as np
from scipy.io import savemat


def eeg(person, trial, n_channels, n_samples, rate_hz, level=0.0, session=1):
    """Noise, with alpha that grows with `level`. Samples 0 to 3 of each channel are its `stamp`."""
    rng = np.random.default_rng([person, session, trial])
    samples_uv = 5 * rng.standard_normal((n_channels, n_samples), np.float32).astype(float)
    phases = rng.uniform(0, 2 * np.pi, (n_channels, 1))
    cycle = 2 * np.pi * 10 * np.arange(n_samples) / rate_hz
    samples_uv += (4 + 2 * level) * (
        np.cos(phases) * np.sin(cycle) + np.sin(phases) * np.cos(cycle)
    )
    samples_uv[:, :4] = stamp(person, trial, n_channels, session)
    return samples_uv


def stamp(person, trial, n_channels, session=1):
    return np.array([(person, session, trial, channel) for channel in range(n_channels)])


def features(person, trial, shape, level=0.0, session=1):
    """Values of shape (windows, ...) that rise with `level`, and differ in every cell."""
    rng = np.random.default_rng([person, session, trial, len(shape)])
    return 20 + level * np.linspace(0, 1, shape[-1]) + rng.standard_normal(shape)


def place(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_mat(path, variables):
    """In text order, which puts trial 10 before trial 2."""
    savemat(place(path), dict(sorted(variables.items())))
