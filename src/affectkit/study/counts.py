"""Whether stamps without a date, which count seconds from some start-up, share a clock."""

from typing import NamedTuple

TOGETHER_S = 2  # One recorder opens and closes its streams within this time.
_IN_TURN_S = 10  # A script, or a quick hand, starts or stops two devices within this time.
_BOTH_ENDS_S = 5  # Even small counts seldom come this close at both ends by chance.
_CHANCE = 0.01  # Unrelated counts differ by this share of their size about as rarely.
STATE_ONE_CLOCK = "If one clock stamped both, write one_clock = true under [markers] in study.toml."


class Count(NamedTuple):
    """A file's first and last stamp."""

    start_s: float
    stop_s: float

    def overlap_s(self, other: "Count") -> float:
        return min(self.stop_s, other.stop_s) - max(self.start_s, other.start_s)


def are_near(first: Count, second: Count) -> bool:
    """Whether two files overlap, and start or end closer than unrelated counts would.

    >>> [are_near(Count(at_s, at_s + 300), Count(at_s + 40, at_s + 200)) for at_s in (900, 90_000)]
    [False, True]
    """
    apart_s = min(abs(first.start_s - second.start_s), abs(first.stop_s - second.stop_s))
    size_s = min(abs(first.start_s), abs(second.start_s))
    return first.overlap_s(second) > 0 and size_s > TOGETHER_S and apart_s <= _CHANCE * size_s


def on_one_clock(first: Count, second: Count) -> bool:
    """Computers that were switched on in turn have near counts too, but shift both ends alike."""
    beyond_s = min(one.stop_s - one.start_s for one in (first, second)) - first.overlap_s(second)
    starts_s, stops_s = (abs(one - other) for one, other in zip(first, second, strict=True))
    is_zeroed = min(abs(first.start_s), abs(second.start_s)) <= TOGETHER_S
    if stops_s <= TOGETHER_S or (max(starts_s, stops_s) <= _BOTH_ENDS_S and not is_zeroed):
        return True
    return are_near(first, second) and beyond_s <= _IN_TURN_S
