"""What a study's other files tell about the stamps and dates of one pair."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from affectkit.errors import InputError
from affectkit.io.dates import has_date_field
from affectkit.io.face import VIDEOS
from affectkit.study.config import Config
from affectkit.study.counts import TOGETHER_S, are_near
from affectkit.study.sources import Outline, Source, outline
from affectkit.study.wall_clocks import are_counted, are_dated, are_equally_long, dated_lead_s

Pair = Mapping[str, Outline]  # The leading stream and another, by modality.
_SITTING_S = 18 * 3600  # Holds a sitting, also where a time zone is unknown.
_SAME_LEAD_S = 0.1  # Files that were cut by their markers keep their clocks' lead this well.
_FELT_S = 0.5  # A table's one onset stands against a smaller lead, so that no trial is lost to it.


@dataclass(frozen=True)
class Sittings:
    """The `files` of each row, with its person. A file is read once, and only if it is needed."""

    config: Config
    files: Sequence[tuple[str, Mapping[str, Source]]] = ()
    _outlines: dict[tuple[str, Source], Outline] = field(default_factory=dict)
    _leads_s: dict[tuple[Source, ...], float] = field(default_factory=dict)
    _agreements: dict[tuple[str, ...], bool] = field(default_factory=dict)

    def outline(self, name: str, source: Source) -> Outline:
        """A video has no date or markers, and reading it would take minutes."""
        if source.path.suffix.lower() in VIDEOS:
            from affectkit.io.face.video import stated_length_s

            if length_s := stated_length_s(source.path):
                return Outline(source, (), None, length_s)
        if (name, source) not in self._outlines:
            self._outlines[name, source] = outline(source, name, self.config)
        return self._outlines[name, source]

    def keeps_a_sittings_date(self, pair: Pair) -> bool:
        """Whether a header's date is no start, as another file of that person and device has it."""
        return any(
            other[name].clock_s == one.clock_s and other[name].source.path != one.source.path
            for name, one in pair.items()
            if has_date_field(one.source.path)
            for other in self._read([name], self._person(pair))
        )

    def were_cut_alike(self, pair: Pair, slack: float = 0.0) -> bool:
        """Whether equally long files start together, although a header's date may say otherwise.

        A lead of the share `slack` of their length does no harm.
        """
        leading, other = pair.values()
        if abs((other.clock_s or 0) - (leading.clock_s or 0)) > _SITTING_S:
            return self._has_a_placeholder(pair)
        if self.keeps_a_sittings_date(pair):
            return True
        if not any(
            abs(self._dated_lead_s(one)) < next(iter(one.values())).duration_s
            for one in (pair, *self._read(list(pair), self._person(pair)))
            if are_dated(*one.values()) and are_equally_long(*one.values())
        ):
            return True  # Dates that never overlap cannot be those of the first samples.
        if (lead_s := abs(self._dated_lead_s(pair))) >= leading.duration_s:
            return False
        if lead_s <= max(TOGETHER_S, slack * leading.duration_s):
            return True
        raise InputError(
            f"They are equally long, but by their dates they start {lead_s:.0f} s apart. If the "
            "dates are right, write one_clock = true under [markers] in study.toml. If both were "
            f"cut to one stretch, write stream_starts_s = {{{list(pair)[1]} = 0}} there."
        )

    def counts_tell_of_a_lead(self, pair: Pair) -> bool:
        """Whether stamps without a date speak against the common start that a table implies."""
        if not _are_near(pair) or abs(_lead_s(pair)) <= _FELT_S:
            return False
        is_cut = are_equally_long(*pair.values()) and any(
            abs(_lead_s(other) - _lead_s(pair)) <= _SAME_LEAD_S
            for other in self._read(list(pair), self._person(pair))
            if all(other[name].source != one.source for name, one in pair.items())
        )
        if (names := tuple(pair)) not in self._agreements:
            near = [_are_near(one) for one in self._read(names) if are_counted(*one.values())]
            self._agreements[names] = not near or sum(near) > len(near) / 2
        return self._agreements[names] and not is_cut

    def _dated_lead_s(self, pair: Pair) -> float:
        if (sources := tuple(one.source for one in pair.values())) not in self._leads_s:
            self._leads_s[sources] = dated_lead_s(pair, self.config)
        return self._leads_s[sources]

    def _has_a_placeholder(self, pair: Pair) -> bool:
        """Whether a header's date overlaps another file's, as after anonymising or exporting.

        One person's files may have their sitting's date, or be cut with a little overlap.
        """
        own = self._person(pair)
        return any(
            (apart_s := abs((other[name].clock_s or 0) - (one.clock_s or 0))) < one.duration_s
            and (person != own or 0 < apart_s < one.duration_s / 2)
            for name, one in pair.items()
            if has_date_field(one.source.path)
            for person in self._by_person
            for other in self._read([name], person)
        )

    def _read(self, names: Sequence[str], person: str | None = None) -> list[Pair]:
        """These streams of each row that has them, of one person or of all."""
        people = self._by_person if person is None else [person]
        found: list[Pair] = []
        for sources in (one for who in people for one in self._by_person.get(who, ())):
            if all(name in sources and not sources[name].reader for name in names):
                with suppress(InputError):  # A damaged file is named where its own row is read.
                    found.append({name: self.outline(name, sources[name]) for name in names})
        return found

    def _person(self, pair: Pair) -> str:
        return self._people.get(next(iter(pair.values())).source, "")

    @cached_property
    def _people(self) -> dict[Source, str]:
        return {one: person for person, sources in self.files for one in sources.values()}

    @cached_property
    def _by_person(self) -> dict[str, list[Mapping[str, Source]]]:
        found: dict[str, list[Mapping[str, Source]]] = {}
        for person, sources in self.files:
            found.setdefault(person, []).append(sources)
        return found


def _are_near(pair: Pair) -> bool:
    return are_counted(*pair.values()) and are_near(*(one.stamps() for one in pair.values()))


def _lead_s(pair: Pair) -> float:
    leading, other = pair.values()
    return other.stamps().start_s - leading.stamps().start_s
