"""What a researcher writes today for one score on SAM-40: MNE, SciPy, pyRiemann, scikit-learn."""

import sys
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from scipy.signal import butter, sosfiltfilt
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut

BANDS_HZ = ((1, 4), (4, 8), (8, 14), (14, 31), (31, 45))


def main(folder):
    trials = pd.read_csv(folder / "trials.csv")
    raws = [mne.io.read_raw_edf(folder / name, verbose="error") for name in trials["eeg"]]
    samples = np.array([raw.get_data(units="uV") for raw in raws])
    filters = [butter(4, band, "bandpass", fs=128, output="sos") for band in BANDS_HZ]
    bands = [Covariances().transform(sosfiltfilt(sos, samples)) for sos in filters]
    labels = trials["task"].to_numpy()
    predicted = labels.copy()
    for train, test in LeaveOneGroupOut().split(labels, groups=trials["subject"]):
        spaces = [TangentSpace(metric="logeuclid").fit(band[train]) for band in bands]
        vectors = np.hstack([s.transform(band) for s, band in zip(spaces, bands, strict=True)])
        predicted[test] = (
            RidgeClassifier().fit(vectors[train], labels[train]).predict(vectors[test])
        )
    print(f"plain script: {balanced_accuracy_score(labels, predicted):.1%}", file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
