"""Event detection: agreement with a human coder on Lund 2013, and speed beside the peers.

python -m benchmarks.gaze_events [--quick]
"""

import logging

import numpy as np
from scipy.io import loadmat
from scipy.signal import lfilter
from sklearn.metrics import cohen_kappa_score

from affectkit.signals.gaze.detection import find_events
from affectkit.signals.gaze.events import Kind
from affectkit.signals.gaze.options import EventOptions
from affectkit.signals.gaze.recording import Screen
from affectkit.signals.gaze.track import Track
from affectkit.signals.runs import cover
from affectkit.simulate.gaze import SCREEN, simulate_gaze
from benchmarks.harness import REAL_DATA, SLOW_PEER_S, best_time, is_quick, one_core, show

LUND_SCREEN = Screen((1024, 768), (380, 300), 670)
LUND_RATE_HZ = 500
LUND_CODES = {Kind.FIXATION: 1, Kind.SACCADE: 2, Kind.PURSUIT: 4}
# Every other participant. The detector's constants were first chosen on these.
DEVELOPMENT = {"TH20", "TH38", "TL22", "TL28", "UH21", "UH27", "UH33", "UL23", "UL31", "UL43"}
HALVES = {
    "development half": lambda person: person in DEVELOPMENT,
    "other half": lambda person: person not in DEVELOPMENT,
    "all": lambda person: True,
}


def read_lund(folder, chosen=HALVES["all"]):
    """Times, gaze in degrees and coder RA's labels of each recording."""
    for path in sorted(folder.glob("*_RA.mat")):
        if chosen(path.name[:4]):
            rows = loadmat(path, simplify_cells=True)["ETdata"]["pos"]
            pixels = np.where((rows[:, 3:5] == 0).all(axis=1, keepdims=True), np.nan, rows[:, 3:5])
            # The stamps of a few files are 5 ms apart; those of the dots are unusable.
            is_slow = abs(np.median(np.diff(rows[:, 0])) - 5000) < 100
            time_s = np.arange(len(rows)) / (200 if is_slow else LUND_RATE_HZ)
            yield time_s, LUND_SCREEN.convert(pixels, "px", "deg"), rows[:, 5]


def degraded(recordings, rate_hz, noise_deg):
    """Copies at another rate, with white noise added."""
    rng = np.random.default_rng(0)
    for time_s, points, codes in recordings:
        new_s = np.arange(0, time_s[-1], 1 / rate_hz)
        moved = np.column_stack([np.interp(new_s, time_s, axis) for axis in points.T])
        nearest = np.rint(new_s / time_s[1]).astype(int)
        yield new_s, moved + rng.normal(0, noise_deg, moved.shape), codes[nearest]


def roughened(recordings, noise_deg, wander_deg, gaps_per_s, trial_s=4, rate_hz=300):
    """Short trials as from a remote tracker and a restless person.

    The noise comes and goes, the signal wanders, and tracking flickers. A coder is taken to carry
    a fixation through a gap of under 75 ms.
    """
    rng = np.random.default_rng(0)
    memory = np.exp(-1 / rate_hz / 0.15)
    for time_s, points, codes in degraded(recordings, rate_hz, 0):
        knots_s = np.arange(0, time_s[-1] + 1, 0.5)
        level = np.exp(np.interp(time_s, knots_s, rng.normal(0, 0.4, len(knots_s))))[:, None]
        white, steps = rng.normal(size=(2, *points.shape))
        wander = lfilter([np.sqrt(1 - memory**2)], [1, -memory], steps, axis=0)
        points += level * (noise_deg * white + wander_deg * wander)
        for start in rng.integers(0, len(time_s), rng.poisson(gaps_per_s * time_s[-1])):
            gap_s = rng.lognormal(np.log(0.027), 1.1)
            gap = slice(start, start + int(np.ceil(gap_s * rate_hz)))
            points[gap] = np.nan
            if gap_s >= 0.075:
                codes[gap] = 0
        for start in range(0, len(time_s) - rate_hz, trial_s * rate_hz):
            trial = slice(start, start + trial_s * rate_hz)
            yield time_s[trial] - time_s[start], points[trial], codes[trial]


def detect(time_s, points, detector="adaptive"):
    return find_events(Track.of(time_s, *points.T), EventOptions(detector=detector))


def kappas(recordings, detector="adaptive"):
    """Cohen's kappa over the pooled samples, for each kind against the rest."""
    ours, theirs = {kind: [] for kind in LUND_CODES}, []
    for time_s, points, codes in recordings:
        events = detect(time_s, points, detector)
        theirs.append(codes)
        for kind, masks in ours.items():
            own = events[events["kind"] == kind]
            limits_s = np.array([own["onset_s"], own["onset_s"] + own["duration_s"]])
            masks.append(cover(*np.searchsorted(time_s, limits_s - 1e-6), len(time_s)))
    coded = np.concatenate(theirs)
    return {
        kind: cohen_kappa_score(np.concatenate(masks), coded == LUND_CODES[kind])
        for kind, masks in ours.items()
    }


def agreement(lund):
    def row(title, by_folder):
        cells = [f"{one[kind]:.2f}" for kind in (Kind.FIXATION, Kind.SACCADE) for one in by_folder]
        print(f"| {title} | {' | '.join(cells)} |")

    folders = [lund / name for name in ("img", "dots", "video")]
    print("| kappa | fixation: images | dots | video | saccade: images | dots | video |")
    for half, chosen in HALVES.items():
        row(f"adaptive, {half}", [kappas(read_lund(folder, chosen)) for folder in folders])
    for detector in ("ivt", "idt"):
        row(f"{detector}, all", [kappas(read_lund(folder), detector) for folder in folders])
    for rate_hz, noise_deg in ((300, 0.1), (300, 0.3), (60, 0.15)):
        for half in ("other half", "all"):
            copies = (degraded(read_lund(one, HALVES[half]), rate_hz, noise_deg) for one in folders)
            row(f"adaptive, {rate_hz} Hz, noise {noise_deg}°, {half}", [*map(kappas, copies)])
    for noise_deg, wander_deg, gaps_per_s in ((0.1, 0.1, 1), (0.15, 0.3, 2)):
        copies = (roughened(read_lund(one), noise_deg, wander_deg, gaps_per_s) for one in folders)
        row(f"adaptive, 300 Hz, wander {wander_deg}°, gaps, all", [*map(kappas, copies)])


def speed(duration_s):
    import pymovements as pm
    from remodnav import EyegazeClassifier

    logging.getLogger("remodnav").setLevel(logging.ERROR)
    gaze = simulate_gaze(duration_s, 1000, noise_deg=0.01)
    time_s, pixels = gaze.time_s, SCREEN.convert(gaze.positions["left"], "deg", "px")
    degrees = SCREEN.convert(pixels, "px", "deg")

    def remodnav():
        px2deg = 2 * degrees_to_edge / SCREEN.size_px[0]
        classifier = EyegazeClassifier(px2deg, 1000)
        found = classifier(classifier.preproc(np.rec.fromarrays(pixels.T.copy(), names="x,y")))
        return sum(event["label"] in ("FIXA", "PURS") for event in found)

    def pymovements_ivt():
        size_cm = np.divide(SCREEN.size_mm, 10)
        distance_cm = SCREEN.distance_mm / 10
        experiment = pm.Experiment(*SCREEN.size_px, *size_cm, distance_cm, "upper left", 1000)
        theirs = pm.gaze.from_numpy(
            time=np.arange(len(time_s)), pixel=pixels.T, experiment=experiment
        )
        theirs.pix2deg()
        theirs.pos2vel()
        theirs.detect("ivt", velocity_threshold=30, minimum_duration=60)
        return len(theirs.events.frame)

    def pymovements_idt():
        return len(pm.events.idt(degrees, dispersion_threshold=1.0, minimum_duration=100).frame)

    def from_pixels(detector):
        return detect(time_s, SCREEN.convert(pixels, "px", "deg"), detector)

    degrees_to_edge = SCREEN.convert([1, 0.5], "fraction", "deg")[0]
    for task, ours, peer, theirs in (
        ("Default detector", lambda: from_pixels("adaptive"), "REMoDNaV", remodnav),
        ("Samples to I-VT events", lambda: from_pixels("ivt"), "pymovements", pymovements_ivt),
        ("I-DT", lambda: detect(time_s, degrees, "idt"), "pymovements", pymovements_idt),
    ):
        ours_s, events = best_time(ours)
        peer_s, count = best_time(theirs, 2, SLOW_PEER_S)
        remark = f"{(events['kind'] == Kind.FIXATION).sum()} fixations against {count}"
        show(f"{task}, {len(time_s):,} samples", ours_s, peer, peer_s, remark)


def main():
    with one_core():
        speed(10 if is_quick() else 600)
    if (REAL_DATA / "lund2013").is_dir():
        agreement(REAL_DATA / "lund2013")


if __name__ == "__main__":
    main()
