"""What each region of a face crop looks like: its edges, shade and contrast."""

import numpy as np

from affectkit.signals.face.recording import CROP_PX, Measure

N_DIRECTIONS = 6

# Rows and columns of the left half of a crop, where the detector puts each region.
# The right half is mirrored onto them.
_PATCHES = {
    "brows": np.s_[16:33, 16:50],
    "eyes": np.s_[33:47, 18:46],
    "cheeks": np.s_[47:72, 14:37],
    "nose": np.s_[42:67, 37:50],
    "mouth": np.s_[67:89, 25:50],
    "chin": np.s_[89:100, 28:50],
}
_DESCRIPTORS = (
    *(f"edges_{180 * step // N_DIRECTIONS}" for step in range(N_DIRECTIONS)),
    "shade",
    "contrast",
)

APPEARANCE = tuple(
    Measure(region, f"{side}_{descriptor}")
    for region in _PATCHES
    for side in ("left", "right")
    for descriptor in _DESCRIPTORS
)


def appearance(crop: np.ndarray) -> np.ndarray:
    """The measures of `APPEARANCE` for one grey crop (100, 100), shape (96,).

    `edges_30` is the mean strength of gradients that point 30° from the horizontal. All are in
    units of the face's own contrast, so the camera's gain and offset do not change them. Left
    and right are the picture's.
    """
    inner = crop[16:, 14:-14].astype(np.float32)
    face = (crop.astype(np.float32) - inner.mean()) / max(float(inner.std()), 1.0)
    halves = np.stack([face, face[:, ::-1]])[:, :, : CROP_PX // 2 + 1]
    down, across = np.gradient(halves, axis=(1, 2))
    direction = np.arctan2(down, across) * np.float32(N_DIRECTIONS / np.pi)
    bins = np.rint(direction).astype(int) % N_DIRECTIONS
    strength = np.hypot(down, across)
    values = []
    for patch in _PATCHES.values():
        for side in range(2):
            pixels = halves[side][patch]
            edges = np.bincount(
                bins[side][patch].ravel(), strength[side][patch].ravel(), N_DIRECTIONS
            )
            values += [*edges / pixels.size, pixels.mean(), pixels.std()]
    return np.array(values, np.float32)
