"""The parts of a face, by landmark and by action unit."""

REGIONS = ("brows", "eyes", "cheeks", "nose", "mouth", "chin", "head")

# Indices into the 68 points that OpenFace, Py-Feat and dlib share. A paired region has two
# outlines, the one on the left of the picture first.
LANDMARK_REGIONS = {
    "eyes": (range(36, 42), range(42, 48)),
    "brows": (range(17, 22), range(22, 27)),
    "nose": (range(27, 36),),
    "mouth": (range(48, 68),),
}
N_LANDMARKS = 68

_ACTION_UNITS = {
    "brows": (1, 2, 4),
    "eyes": (5, 7, *range(41, 47), *range(61, 67)),
    "cheeks": (6, 11, 13, 33, 34, 35),
    "nose": (9, 38, 39),
    "chin": (17, 21, 26, 27, 29, 30, 31),
    "head": range(51, 59),
}


def action_unit_region(number: int) -> str:
    """Where a unit of the Facial Action Coding System shows. Most units move the lips.

    >>> [action_unit_region(number) for number in (4, 6, 12)]
    ['brows', 'cheeks', 'mouth']
    """
    return next((region for region, units in _ACTION_UNITS.items() if number in units), "mouth")
