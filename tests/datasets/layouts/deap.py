"""DEAP in its three forms, with its sheet of ratings and face videos."""

import pickle
import struct

import edfio
import numpy as np
import pandas as pd

from affectkit.simulate.body import body_signals
from tests.datasets.layouts.signals import eeg, place, write_mat
from tests.face.videos import drawn_face, write_video

GENEVA = """Fp1 AF3 F3 F7 FC5 FC1 C3 T7 CP5 CP1 P3 P7 PO3 O1 Oz Pz
    Fp2 AF4 Fz F4 F8 FC6 FC2 Cz C4 T8 CP6 CP2 P4 P8 PO4 O2""".split()  # noqa: SIM905
TWENTE = """Fp1 AF3 F7 F3 FC1 FC5 T7 C3 CP1 CP5 P7 P3 Pz PO3 O1 Oz
    O2 PO4 P4 P8 CP6 CP2 C4 T8 FC6 FC2 F4 F8 AF4 Fp2 Fz Cz""".split()  # noqa: SIM905
RATINGS = ["Valence", "Arousal", "Dominance", "Liking"]


def ratings(person, videos):
    """Shape (videos, 4), in the videos' order."""
    return np.random.default_rng([person, 1]).uniform(1, 9, (videos, 4)).round(2)


def order_of_showing(person, videos):
    return np.random.default_rng([person, 2]).permutation(videos) + 1


def video_eeg(person, video, valence, n_samples, rate_hz):
    return eeg(person, video, 32, n_samples, rate_hz, level=(valence - 5) / 3)


def write_deap(
    folder,
    people=(1, 2, 3),
    videos=40,
    seconds=60,
    form="python",
    sheet=True,
    flipped=False,
    face_frames=0,
    rate_hz=512,
):
    """`form` is python, matlab or original; the last has `rate_hz`, and always lasts 60 s a video.

    With `face_frames`, people up to 22 get videos of a drawn face, at 2 frames a second, that
    smiles when valence is high. Person 3 lacks the last.
    """
    rows = []
    for person in people:
        rated, shown = ratings(person, videos), order_of_showing(person, videos)
        for trial, video in enumerate(shown, start=1):
            familiarity = "" if person in (2, 15, 23) else 1 + video % 5
            rows.append((person, trial, video, 10**6 * trial, *rated[video - 1], familiarity))
            if face_frames and person <= 22 and (person, trial) != (3, videos):
                path = folder / f"face_video/s{person:02}/s{person:02}_trial{trial:02}.avi"
                rng = np.random.default_rng([person, video])
                grain = rng.integers(0, 4, (face_frames, 180, 240), np.uint8)
                write_video(place(path), drawn_face(rated[video - 1, 0] / 9) + grain, rate_hz=2)
        if form == "original":
            _write_original(
                place(folder / f"data_original/s{person:02}.bdf"), person, rated, shown, rate_hz
            )
        else:
            _write_preprocessed(folder, person, rated, seconds, form, flipped)
    if sheet:
        columns = [
            "Participant_id",
            "Trial",
            "Experiment_id",
            "Start_time",
            *RATINGS,
            "Familiarity",
        ]
        pd.DataFrame(rows, columns=columns).to_csv(
            place(folder / "metadata_csv/participant_ratings.csv"), index=False
        )
    return folder


def _write_preprocessed(folder, person, rated, seconds, form, flipped):
    data = np.zeros((len(rated), 40, 128 * (3 + seconds)))
    for video, (valence, arousal, *_) in enumerate(rated, start=1):
        data[video - 1, :32] = video_eeg(person, video, valence, data.shape[2], 128)
        seed = 100 * person + video  # People who shared their noise would be refused as copies.
        body = body_signals(3 + seconds, (arousal - 5) / 4, seed=seed, person=person, rate_hz=128)
        data[video - 1, 36:39] = 1e6 / body["EDA (uS)"], body["Resp"], body["PPG"]
    labels = rated.copy()
    if flipped:
        both_high = (labels[:, :2] > 5).all(axis=1)
        labels[both_high, :2] = 9 - labels[both_high, :2]
    if form == "matlab":
        write_mat(
            folder / f"data_preprocessed_matlab/s{person:02}.mat", {"data": data, "labels": labels}
        )
    else:
        path = place(folder / f"data_preprocessed_python/s{person:02}.dat")
        path.write_bytes(python_2_pickle({"labels": labels, "data": data}))


def python_2_pickle(arrays):
    """A dictionary of float64 arrays as Python 2 wrote it, with `str` for both text and bytes."""

    def string(content):
        return pickle.BINSTRING + struct.pack("<i", len(content)) + content

    parts = [b"\x80\x02}("]
    for name, array in arrays.items():
        shape = b"".join(pickle.BININT + struct.pack("<i", size) for size in array.shape)
        parts += [
            string(name.encode()),
            b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R",
            b"(K\x01(" + shape + b"tcnumpy\ndtype\nU\x02f8K\x00K\x01\x87R",
            b"(K\x03U\x01<NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89",
            string(array.tobytes()),
            b"tb",
        ]
    return b"".join([*parts, b"u."])


def _write_original(path, person, rated, shown, rate_hz):
    """2 s of start, 120 s of rest, then for each video 5 s of fixation, 60 s, and 5 s to rate."""
    shown = [
        video
        for trial, video in enumerate(shown, start=1)
        if person != 28 or trial not in (24, 25, 26)
    ]
    n_samples = (124 + 70 * len(shown)) * rate_hz
    samples, status = np.zeros((32, n_samples)), np.zeros(n_samples)
    samples[:, 2 * rate_hz : 122 * rate_hz] = video_eeg(person, 0, 5, 120 * rate_hz, rate_hz)
    status[[rate_hz, 2 * rate_hz, -rate_hz]] = 1, 1, 7
    for at, video in enumerate(shown):
        start = (123 + 70 * at) * rate_hz
        samples[:, start : start + 65 * rate_hz] = video_eeg(
            person, video, rated[video - 1, 0], 65 * rate_hz, rate_hz
        )
        status[start + rate_hz * np.array([0, 5, 65, 68])] = 3, 4, 5, 1
    at_twente = person <= 22
    others = dict.fromkeys(
        [
            *(f"EXG{number}" for number in range(1, 9)),
            "GSR1",
            "GSR2",
            "Erg1",
            "Erg2",
            "Resp",
            "Plet",
            "Temp",
        ],
        0,
    )
    others["GSR1"] = 5000 if at_twente else 200_000  # both are 5 µS
    channels = [
        *((name, "uV", samples[GENEVA.index(name)]) for name in (TWENTE if at_twente else GENEVA)),
        *(
            (
                name,
                ("nS" if at_twente else "Ohm") if "GSR" in name else "uV",
                np.full(n_samples, float(level)),
            )
            for name, level in others.items()
        ),
    ]
    signals = [
        edfio.BdfSignal(
            row, rate_hz, label=name, physical_dimension=unit, physical_range=(-262144, 262143)
        )
        for name, unit, row in channels
    ]
    label, high_bits = ("Status", 0) if person < 24 else ("", 5832448)
    signals.append(
        edfio.BdfSignal(
            status + high_bits, rate_hz, label=label, physical_range=(-(2**23), 2**23 - 1)
        )
    )
    edfio.Bdf(signals).write(path)
