"""A small simulated study as MNE objects, for trying things out."""

import mne
import numpy as np
import pandas as pd

from affectkit.public import public
from affectkit.simulate.eeg import RATE_HZ, simulate_eeg

CHANNELS = ("F3", "F4", "P3", "P4")
MOODS = ("calm", "tense")
EPOCH_S = 2.0


@public()
def example_epochs(people: int = 6, trials: int = 12, seed: int = 0) -> list[mne.BaseEpochs]:
    """Simulate EEG in which the alpha rhythm at F4 is weaker when people are tense.

    Parameters
    ----------
    people
        How many take part.
    trials
        The epochs of each person, of 2 s on four electrodes.
    seed
        The same seed gives the same data.

    Returns
    -------
    list of mne.Epochs
        One for each person. Their metadata has `subject`, `mood` and a rating of `arousal`.

    Examples
    --------
    >>> ak.example_epochs()[0].get_data().shape
    (12, 4, 256)
    """
    random, info = np.random.default_rng(seed), mne.create_info(list(CHANNELS), RATE_HZ, "eeg")
    study = []
    for person in range(1, people + 1):
        tense = random.permutation(trials) % 2
        arousal = np.round(3 + 4 * tense + random.normal(size=trials)).clip(1, 9)
        samples_uv = simulate_eeg(random, 1 - 2.0 * tense, EPOCH_S, CHANNELS)
        volts = np.stack(np.split(samples_uv, trials, axis=1)) * 1e-6
        metadata = pd.DataFrame(
            {"subject": f"p{person:02}", "mood": np.take(MOODS, tense), "arousal": arousal}
        )
        study.append(mne.EpochsArray(volts, info, metadata=metadata, verbose="error"))
    return study
