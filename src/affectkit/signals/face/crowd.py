"""Whether a face is plainly the participant's, where several are in view."""

import numpy as np

CLEARLY_WIDER = 1.15
CHOSEN = "Several faces are in view; the one that stands out was taken for the participant."
UNDECIDED = "Several faces are in view and none stands out, so the face is missing."
CHOOSE = "To choose, set position under [face]"


def stands_out(own_px: np.ndarray, others_px: np.ndarray) -> bool:
    """Whether the others only pass by, or this face stays and is clearly nearer to the camera.

    Both are widths at the same moments, of this face and the widest other, and 0 where unseen.

    >>> stands_out(np.array([90, 90, 90]), np.array([120, 0, 0]))
    True
    >>> stands_out(np.array([120, 0, 0]), np.array([90, 90, 90]))
    False
    """
    seen, beside = own_px > 0, others_px > 0
    if 2 * beside.sum() <= seen.sum():
        return True
    ratios = own_px[seen & beside] / others_px[seen & beside]
    return bool(2 * seen.sum() > beside.sum() and 2 * sum(ratios >= CLEARLY_WIDER) > len(ratios))
