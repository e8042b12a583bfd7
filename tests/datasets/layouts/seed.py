"""SEED, SEED-IV and SEED-V."""

import pickle
import struct

import numpy as np

from tests.datasets.layouts.signals import eeg, features, place, write_mat

CHANNELS = """FP1 FPZ FP2 AF3 AF4 F7 F5 F3 F1 FZ F2 F4 F6 F8 FT7 FC5 FC3 FC1 FCZ FC2 FC4 FC6 FT8
    T7 C5 C3 C1 CZ C2 C4 C6 T8 TP7 CP5 CP3 CP1 CPZ CP2 CP4 CP6 TP8
    P7 P5 P3 P1 PZ P2 P4 P6 P8 PO7 PO5 PO3 POZ PO4 PO6 PO8 CB1 O1 OZ O2 CB2""".split()  # noqa: SIM905
BANDS = ("delta", "theta", "alpha", "beta", "gamma")
ROWS = {"de": 62, "psd": 62, "dasm": 27, "rasm": 27, "asm": 54, "dcau": 23}
DATES = (20131027, 20131030, 20131107)


def numbers(text):
    return [int(number) for number in text.split()]


SEED_LABELS = numbers("1 0 -1 -1 0 1 -1 0 1 1 0 -1 0 1 -1")
SEED_SECONDS = numbers("235 233 206 238 185 195 237 216 265 237 235 233 235 238 206")
SEED_IV_LABELS = {
    1: numbers("1 2 3 0 2 0 0 1 0 1 2 1 1 1 2 3 2 2 3 3 0 3 0 3"),
    2: numbers("2 1 3 0 0 2 0 2 3 3 2 3 2 0 1 1 2 1 0 3 0 1 3 1"),
    3: numbers("1 2 2 1 3 3 3 1 1 2 1 0 2 3 3 0 2 3 0 0 2 0 1 0"),
}
SEED_V_LABELS = {1: numbers("4 1 3 2 0") * 3} | {
    session: numbers("2 1 3 0 4 4 0 3 2 1 3 4 1 2 0") for session in (2, 3)
}
SEED_V_STARTS_S = {
    1: numbers("30 132 287 555 773 982 1271 1628 1730 2025 2227 2435 2667 2932 3204"),
    2: numbers("30 299 548 646 836 1000 1091 1392 1657 1809 1966 2186 2333 2490 2741"),
    3: numbers("30 353 478 674 825 908 1200 1346 1451 1711 2055 2307 2457 2726 2888"),
}


def write_seed(
    folder, people=(1, 2, 10), sessions=3, seconds=2, forms=("signals", "features", "eyes")
):
    """`forms` may also have "multimodal". That and "eyes" always have the clips' true lengths."""
    for person in people:
        for session, date in enumerate(DATES[:sessions], start=1):
            name, trials = f"{person}_{date}.mat", dict(enumerate(SEED_LABELS, start=1))
            if "signals" in forms:
                write_mat(
                    folder / "SEED_EEG/Preprocessed_EEG" / name,
                    _signals(person, session, trials, seconds),
                )
            if "features" in forms:
                write_mat(
                    folder / "SEED_EEG/ExtractedFeatures_1s" / name,
                    _features(person, session, trials, seconds, ROWS),
                )
            _write_multimodal(folder / "SEED_Multimodal/Chinese", person, session, forms)
    for kind in folder.glob("SEED_EEG/*"):
        write_mat(kind / "label.mat", {"label": np.array([SEED_LABELS])})
    return folder


def _write_multimodal(folder, person, session, forms):
    def halves(*shape):
        trials = enumerate(zip(SEED_LABELS, SEED_SECONDS, strict=True), start=1)
        rows = [
            features(person, trial, (length // 4, *shape), label, session)
            for trial, (label, length) in trials
        ]
        return {"train": np.concatenate(rows[:9]), "test": np.concatenate(rows[9:])}

    if "eyes" in forms:
        path = folder / f"04-Eye-tracking-feature/eye_tracking_feature/{person}_{session}"
        place(path).write_bytes(
            pickle.dumps({f"{half}_data_eye": rows for half, rows in halves(33).items()}, 3)
        )
    if "multimodal" in forms:
        labels = np.repeat(SEED_LABELS, np.array(SEED_SECONDS) // 4) + 1
        data = {
            f"{half}_data": pickle.dumps(dict(zip(BANDS, rows.swapaxes(0, 1), strict=True)))
            for half, rows in halves(5, 62).items()
        }
        path = folder / f"02-EEG-DE-feature/eeg_used_4s/{person}_{session}.npz"
        np.savez(place(path), **data, train_label=labels[:499], test_label=labels[499:])


def write_seed_iv(
    folder, people=(1, 2, 10), sessions=3, windows=2, forms=("signals", "features", "eyes")
):
    for person in people:
        for session, date in enumerate(DATES[:sessions], start=1):
            name, trials = (
                f"{session}/{person}_{date}.mat",
                dict(enumerate(SEED_IV_LABELS[session], start=1)),
            )
            if "signals" in forms:
                write_mat(
                    folder / "eeg_raw_data" / name, _signals(person, session, trials, 4 * windows)
                )
            if "features" in forms:
                write_mat(
                    folder / "eeg_feature_smooth" / name,
                    _features(person, session, trials, windows, ("de", "psd")),
                )
            if "eyes" in forms:
                eyes = {
                    f"eye_{trial}": features(person, trial, (windows, 31), label, session).T
                    for trial, label in trials.items()
                }
                write_mat(folder / "eye_feature_smooth" / name, eyes)
    return folder


def _signals(person, session, trials, seconds):
    return {
        f"djc_eeg{trial}": eeg(person, trial, 62, 200 * seconds + 1, 200, label, session)
        for trial, label in trials.items()
    }


def _features(person, session, trials, windows, kinds):
    """The moving averages are the LDS values plus 100, and PSD is DE plus 10."""
    return {
        f"{kind}_{smoothing}{trial}": offset
        + 10 * (kind == "psd")
        + features(person, trial, (windows, 5, ROWS[kind]), label, session).transpose(2, 0, 1)
        for trial, label in trials.items()
        for kind in kinds
        for smoothing, offset in (("movingAve", 100), ("LDS", 0))
    }


def write_seed_v(folder, people=(1, 2, 10), windows=2, forms=("features", "eyes"), rate_hz=1000):
    """`forms` may also have "signals": an hour per session, so give a low `rate_hz`."""
    trials = [
        (session, trial, label)
        for session, labels in SEED_V_LABELS.items()
        for trial, label in enumerate(labels, start=1)
    ]
    labels = pickle.dumps(
        {key: np.full(windows, float(label)) for key, (*_, label) in enumerate(trials)}
    )
    for person in people:
        for form, name, shape in (
            ("features", "EEG_DE_features", (62, 5)),
            ("eyes", "Eye_movement_features", (33,)),
        ):
            if form in forms:
                data = [
                    features(person, trial, (windows, *shape), label, session).reshape(windows, -1)
                    for session, trial, label in trials
                ]
                np.savez(
                    place(folder / name / f"{person}_123.npz"),
                    data=pickle.dumps(dict(enumerate(data))),
                    label=labels,
                )
        if "signals" in forms:
            _write_raw_sessions(folder / "EEG_raw", person, rate_hz)
    return folder


def _write_raw_sessions(folder, person, rate_hz):
    """Dates are out of order, and person 7's first file is bad but has a twin that lacks FC4."""
    for session, date in ((1, 20180411), (2, 20180810), (3, 20180808)):
        samples = np.zeros((62, 3400 * rate_hz), np.int16)
        for trial, start_s in enumerate(SEED_V_STARTS_S[session], start=1):
            start, label = start_s * rate_hz, SEED_V_LABELS[session][trial - 1]
            samples[:, start : start + 50 * rate_hz] = eeg(
                person, trial, 62, 50 * rate_hz, rate_hz, label, session
            )
        rows = list(zip(CHANNELS, samples, strict=True))
        rows[32:32] = [(name, samples[0]) for name in ("M1", "M2", "VEO", "HEO")]
        path = place(folder / f"{person}_{session}_{date}.cnt")
        if (person, session) == (7, 1):
            path.write_bytes(b"a bad header")
            path, rows = (
                path.with_stem(f"{path.stem}_repaired"),
                [row for row in rows if row[0] not in ("FC4", "M1")],
            )
        _write_cnt(path, dict(rows), rate_hz)


def _write_cnt(path, samples_uv, rate_hz):
    """Neuroscan: a header, 75 bytes a channel, 16-bit samples, and an empty table of events."""
    header = bytearray(900 + 75 * len(samples_uv))
    samples = np.column_stack(list(samples_uv.values())).astype("<i2")
    struct.pack_into("<12s", header, 0, b"Version 3.0")
    struct.pack_into("<10s12s", header, 225, b"04/11/18", b"10:00:00")
    struct.pack_into("<H4xH", header, 370, len(samples_uv), rate_hz)
    struct.pack_into("<i", header, 864, len(samples))
    struct.pack_into("<i", header, 886, len(header) + samples.nbytes)
    for at, name in enumerate(samples_uv):
        struct.pack_into(
            "<10s9x2f32xf8xf", header, 900 + 75 * at, name.encode(), at % 8, at // 8, 204.8, 1
        )
    path.write_bytes(header + samples.tobytes() + struct.pack("<Bii", 2, 0, 0))
