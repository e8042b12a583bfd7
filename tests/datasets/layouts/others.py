"""DREAMER, FACED and eSEE-d."""

import pickle

import numpy as np
import pandas as pd
from scipy.io import savemat

from affectkit.simulate.body import body_signals
from tests.datasets.layouts.signals import eeg, features, place, write_mat

DREAMER_CHANNELS = "AF3 F7 F3 FC5 T7 P7 O1 O2 P8 T8 FC6 F4 F8 AF4".split()  # noqa: SIM905
FACED_CLASSES = np.repeat(range(9), [3, 3, 3, 3, 4, 3, 3, 3, 3])
ESEE_RATINGS = ["Anger", "Tenderness", "Disgust", "Sadness"]


def dreamer_scores(person):
    """Valence, arousal and dominance, shape (3, 18)."""
    return np.random.default_rng(person).integers(1, 6, (3, 18)).astype(np.uint8)


def write_dreamer(folder, people=3, seconds=4, compressed=True):
    """`people` is a count. A baseline is stamped as session 0, and clip 1 is a second longer."""

    def cells(items, shape=(-1, 1)):
        array = np.empty(len(items), object)
        for at, item in enumerate(items):
            array[at] = item
        return array.reshape(shape)

    def recordings(person, session):
        valence, arousal, _ = dreamer_scores(person).astype(int) - 3
        lengths = [seconds + (clip == 0) * session for clip in range(18)]
        scalp = [
            4000 + eeg(person, at + 1, 14, 128 * length, 128, session * valence[at] / 2, session).T
            for at, length in enumerate(lengths)
        ]
        heart = [
            body_signals(length, session * arousal[at], seed=at, person=person, rate_hz=256)[
                ["ECG", "Resp"]
            ].to_numpy()
            for at, length in enumerate(lengths)
        ]
        return cells(scalp), cells(heart)

    def subject(person):
        before, during = recordings(person, 0), recordings(person, 1)
        signals = {
            name: {"baseline": before[at], "stimuli": during[at]}
            for at, name in enumerate(("EEG", "ECG"))
        }
        scores = dict(
            zip(
                ("ScoreValence", "ScoreArousal", "ScoreDominance"),
                dreamer_scores(person)[:, :, None],
                strict=True,
            )
        )
        return {"Age": str(20 + person), "Gender": "female", **signals, **scores}

    dreamer = {
        "Data": cells([subject(person) for person in range(1, people + 1)], (1, -1)),
        "EEG_SamplingRate": 128,
        "ECG_SamplingRate": 256,
        "EEG_Electrodes": cells(DREAMER_CHANNELS, (1, -1)),
        "noOfSubjects": people,
        "noOfVideoSequences": 18,
        **dict.fromkeys(("Disclaimer", "Provider", "Version", "Acknowledgement"), "none"),
    }
    savemat(place(folder / "DREAMER.mat"), {"DREAMER": dreamer}, do_compression=compressed)
    return folder


def write_faced(
    folder, people=(0, 1, 122), seconds=2, forms=("signals", "features", "ratings"), gain=1
):
    """Clips are shown in reverse. Score `k` (from 0) of a clip is `k / 2 + clip / 100`."""
    clips = list(enumerate(FACED_CLASSES / 4, start=1))
    for person in people:
        name = f"sub{person:03}"
        if "signals" in forms:
            array = gain * np.stack(
                [eeg(person, clip, 32, 250 * seconds, 250, level) for clip, level in clips]
            )
            place(folder / f"Processed_data/{name}.pkl").write_bytes(pickle.dumps(array))
        if "features" in forms:
            array = np.stack(
                [
                    features(person, clip, (seconds, 5, 32), level).transpose(2, 0, 1)
                    for clip, level in clips
                ]
            )
            place(folder / f"EEG_Features/DE/{name}.pkl.pkl").write_bytes(pickle.dumps(array, 5))
            place(folder / f"EEG_Features/PSD/{name}.pkl").write_bytes(pickle.dumps(array + 10))
        if "ratings" in forms:
            remarks = np.empty((28, 1), [("score", object), ("trial", object), ("vid", object)])
            for at, clip in enumerate(range(28, 0, -1)):
                remarks[at, 0] = (np.arange(12)[None] / 2 + clip / 100, at + 1, clip)
            write_mat(folder / f"Data/{name}/After_remarks.mat", {"After_remark": remarks})
    return folder


def write_esee(folder, people=(1, 2, 10), seconds=4, rate_hz=120):
    """Clip `k` raises `ESEE_RATINGS[(k - 1) % 5]`, and every fifth raises nothing.

    The right pupil (eye 0) is `3 + (k - 1) % 5 / 4` mm, and the left 1 mm wider.
    """
    for person in people:
        for clip in range(1, 11):
            rng, raised = np.random.default_rng([person, clip]), (clip - 1) % 5
            times_s = 5000 + np.arange(seconds * rate_hz) / rate_hz
            looks = rng.uniform(0.3, 0.7, (3 * seconds, 2))[np.arange(len(times_s)) * 3 // rate_hz]
            looks += rng.normal(0, 0.0005, looks.shape)
            shared = {
                "world_index": 0,
                "confidence": 1,
                "norm_pos_x": looks[:, 0],
                "norm_pos_y": looks[:, 1],
            }
            points = dict(
                zip(("gaze_point_3d_x", "gaze_point_3d_y"), 400 * (looks - 0.5).T, strict=True)
            )
            eyes = [
                pd.DataFrame(
                    {
                        "pupil_timestamp": times_s,
                        "eye_id": eye,
                        **shared,
                        "diameter": 40,
                        "method": "3d c++",
                        "diameter_3d": 3 + eye + raised / 4 + rng.normal(0, 0.005, len(times_s)),
                    }
                )
                for eye in (0, 1)
            ]
            blink = {
                "id": 1,
                "start_timestamp": 5001,
                "duration": 0.1,
                "end_timestamp": 5001.1,
                "confidence": 0.9,
            }
            tables = {
                "gaze": pd.DataFrame(
                    {
                        "gaze_timestamp": times_s,
                        **shared,
                        "base_data": "5000-0",
                        **points,
                        "gaze_point_3d_z": 600,
                    }
                ),
                "pupil": pd.concat(eyes).sort_values("pupil_timestamp"),
                "blinks": pd.DataFrame([blink]),
                "annotation": pd.DataFrame([8 * (np.arange(4) == raised)], columns=ESEE_RATINGS),
            }
            for name, table in tables.items():
                table.round(5).to_csv(
                    place(folder / f"sample_{person:02}/{name}_{clip}.csv"), index=False
                )
    return folder
