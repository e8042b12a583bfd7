"""Each trial's times on the streams that follow the leading one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from affectkit.errors import InputError, error_context
from affectkit.io.dates import has_date_field
from affectkit.io.eeg.raw import HoldsEpochs
from affectkit.io.image import SUFFIXES as PICTURES
from affectkit.modalities import MODALITIES, timed_modalities
from affectkit.study.config import Config
from affectkit.study.counts import TOGETHER_S
from affectkit.study.markers import MarkerOptions
from affectkit.study.notes import Note
from affectkit.study.rows import LEFT_OUT, ROUNDING_S, Row, has_times
from affectkit.study.sittings import Sittings
from affectkit.study.sources import Outline, Part, Source
from affectkit.study.sync import (
    JITTER_S,
    ClockMap,
    Link,
    NoClockFits,
    by_time_stamps,
    link_by_markers,
    link_by_start,
    markers_meet,
    share_markers,
    share_rhythm,
)
from affectkit.study.wall_clocks import (
    are_counted,
    are_dated,
    are_dated_by_header,
    are_equally_long,
    dated_lead_s,
    has_times_of_day,
    in_one_zone,
    may_be_dated,
    on_day_of,
)


@dataclass(frozen=True)
class Aligner:
    """Lines up the streams of one set of files, and collects `notes`.

    Bare files may differ in length, or in their start, by the share `slack`.
    """

    config: Config
    options: MarkerOptions
    sources: Mapping[str, Source]
    notes: list[Note]
    sittings: Sittings
    slack: float = 0.0

    def unasked(self, rows: Sequence[Row]) -> list[Row]:
        """Where a table gives no stream its own onsets, go by what the files show."""
        if len(self.sources) < 2:
            return list(rows)
        leader = next(iter(self.sources))
        rows, streams = self._by_wall_clocks(rows)
        for pair in self.marked_or_dated_pairs():
            if self._are_linked(pair):
                streams |= pair if self._lie_apart(pair) else {}
            else:
                self._refuse_shifted_rhythm(pair)
        return self.synchronised(rows, streams, leader)

    def without_timed(self, rows: Sequence[Row]) -> Self:
        """Leave out the streams to which the table gives onsets of their own.

        The others are found by `onset`, which must then be a time in the leading stream.
        """
        leader = next(iter(self.sources))
        timed = {name for name in self.sources if has_times(rows, f"{name}_onset")}
        if timed and (leader in timed or not has_times(rows, "onset")):
            timed = set(self.sources) - {leader}
        return replace(self, sources={k: v for k, v in self.sources.items() if k not in timed})

    def has_evidence(self) -> bool:
        """Whether the files themselves may tell how they lie against each other."""
        return any(
            are_dated(*pair.values()) or self._are_linked(pair) or share_rhythm(*pair.values())
            for pair in self.marked_or_dated_pairs()
        )

    def marked_or_dated_pairs(self) -> Iterator[dict[str, Outline]]:
        """The leading stream with each file that markers or stamps could line up.

        A dated wearable has a rule of its own, and a benchmark's reader knows its clocks.
        """
        (leader, first), *others = self.sources.items()
        is_wearable = "body" in self.sources and may_be_dated(self.sources["body"])
        for name, other in others:
            has_own_rule = is_wearable and "body" in (leader, name)
            if has_own_rule or other.path == first.path or not _are_plain(first, other):
                continue
            with suppress(InputError):  # `check` names a damaged file with all other problems.
                leading = self.rough_outline(leader)
                by_markers = leading.markers and MODALITIES[name].has_markers
                by_dates = are_dated(leading) and (
                    other.in_memory or may_be_dated(other) or has_times_of_day(other)
                )
                by_counts = are_counted(leading) and abs(leading.stamps().start_s) > TOGETHER_S
                # Otherwise reading the other file would take time, and tell nothing.
                if by_markers or by_dates or by_counts:
                    yield {leader: leading, name: on_day_of(leading, self.rough_outline(name))}

    def _refuse_shifted_rhythm(self, pair: Mapping[str, Outline]) -> None:
        """Markers of other names may be the same events, or each come a fixed time before them."""
        (leader, leading), (name, other) = pair.items()
        if self._are_cut_alike(pair) or markers_meet(leading, other, self.options):
            return
        if share_rhythm(leading, other):
            raise InputError(
                f"{file_names(self.sources, *pair)}: their markers come at the same intervals, but "
                "at other seconds and under other names. Under [markers] in study.toml, say which "
                'are the same event (same = {clip_on = "S 1"}). '
                + _how_to_state_start(leader, name)
            )

    def _by_wall_clocks(self, rows: Sequence[Row]) -> tuple[Sequence[Row], dict[str, Outline]]:
        """A wearable starts when it is put on. Gives the rows, and the streams to line up."""
        leader, second, *_ = self.sources
        if "body" not in self.sources or not may_be_dated(self.sources["body"]):
            return rows, {}
        name = second if leader == "body" else "body"
        first, other = self.sources[leader].path, self.sources[name].path
        if first == other or any(path.suffix.lower() in PICTURES for path in (first, other)):
            return rows, {}
        try:
            pair = {one: self.rough_outline(one) for one in (leader, name)}
        except HoldsEpochs:
            return rows, {}
        both_dated = are_dated(*pair.values())
        is_whole = both_dated and sum(not row.get("baseline") for row in rows) > 1
        is_cut = (
            not is_whole or self.sittings.keeps_a_sittings_date(pair)
        ) and self._are_cut_alike(pair)
        if is_cut or not (are_dated(pair["body"]) or self._share_markers(pair)):
            reason = "are equally long" if is_cut else "share no wall clock"
            self._note(
                f"The {leader} and {name} streams {reason}, and were taken to start together. If "
                f"they did not, add a column {name}_onset.",
                name,
            )
            return rows, {}
        if both_dated or self._share_markers(pair):
            return rows, pair
        self._note(
            f"The {name} stream was left out: only the body's file has a true date, and the two "
            f"differ in length, so nothing lines them up. Add a column {name}_onset or, if both "
            f"began together, write stream_starts_s = {{{name} = 0}} under [markers] in "
            "study.toml.",
            name,
        )
        return [row | {name: None} for row in rows], {}

    def of_bare_files(self, row: Row) -> Row:
        """No table vouches that bare files start together, so they go by what they show."""
        paths = {source.path for source in self.sources.values()}
        is_told = self.options.trials or self.needs_sync
        if len(paths) < 2 or is_told or any(path.suffix.lower() in PICTURES for path in paths):
            return row
        try:
            streams = {name: self.rough_outline(name) for name in self.sources}
        except HoldsEpochs:
            return row
        leader, *others = streams
        for name in others:
            leading, other = streams[leader], streams[name]
            if self._are_linked({leader: leading, name: other}):
                continue
            self._refuse_shifted_rhythm({leader: leading, name: other})
            if not are_equally_long(leading, other, slack=self.slack):
                raise InputError(
                    f"{file_names(self.sources, leader, name)} last {leading.duration_s:.0f} and "
                    f"{other.duration_s:.0f} s, and nothing in them says when each began. In a "
                    f"file for --config, write stream_starts_s = {{{name} = 0}} under [markers], "
                    f"with the second of the {leader} stream at which it began."
                )
            self._note(f"The {leader} and {name} streams were taken to start together.", name)
            if self.slack and are_dated_by_header(leading, other):  # A table would allow no slack.
                row = row | {f"{name}_onset": 0.0, f"{name}_duration": other.duration_s}
            del streams[name]
        return self.synchronised([row], streams, leader)[0]

    def _are_linked(self, pair: Mapping[str, Outline]) -> bool:
        if are_dated(*pair.values()) or self._share_markers(pair):
            return not self._are_cut_alike(pair)
        return self.sittings.counts_tell_of_a_lead(pair)

    def _are_cut_alike(self, pair: Mapping[str, Outline]) -> bool:
        """Devices that are started and stopped in turn leave equally long files too."""
        if not are_equally_long(*pair.values()):
            return False
        if self._share_markers(pair):
            return not self._lie_apart(pair)
        if not are_dated_by_header(*pair.values()):
            return not are_dated(*pair.values())
        with error_context(file_names(self.sources, *pair)):
            return self.sittings.were_cut_alike(pair, self.slack)

    def _share_markers(self, pair: Mapping[str, Outline]) -> bool:
        leading, other = pair.values()
        return share_markers(leading, other, self.options)

    def _lie_apart(self, pair: Mapping[str, Outline]) -> bool:
        """Whether the same second of two files is ever a clearly different moment.

        Markers or dates that fit no clock say so too, and lining them up will be refused.
        """
        try:
            links = self._links(pair)
        except InputError:
            leading, other = pair.values()
            return not markers_meet(leading, other, self.options)
        return any(
            abs(link.clock.at(at_s) - at_s) > JITTER_S
            for link in links
            for at_s in (link.start_s, link.stop_s)
        )

    def rough_outline(self, name: str) -> Outline:
        return self.sittings.outline(name, self.sources[name])

    @property
    def needs_sync(self) -> bool:
        if len(self.sources) < 2:
            return False
        in_one_file = len({source.path for source in self.sources.values()}) < len(self.sources)
        is_xdf = any(map(_is_xdf, self.sources.values()))
        is_asked = self.options.sync or self.options.stream_starts_s or self.options.one_clock
        return bool((in_one_file and is_xdf) or is_asked)

    def synchronised(
        self, rows: Sequence[Row], streams: Mapping[str, Outline], leader: str
    ) -> list[Row]:
        """Time the rows on all other `streams`. Missing times default to what all of them share."""
        others = [name for name in streams if name != leader]
        links = {name: self._shared_links(streams, leader, name) for name in others}
        start_s = max((own[0].start_s for own in links.values()), default=0.0)
        stop_s = min((own[-1].stop_s for own in links.values()), default=0.0)
        for name, own in links.items():
            rows = [self._on_other_clock(row, name, own, (start_s, stop_s)) for row in rows]
            if all(row[name] is None for row in rows):
                raise InputError(
                    f"{file_names(self.sources, leader, name)}: They do not overlap in any trial: "
                    f"the {name} stream is known from {own[0].start_s:.1f} to "
                    f"{own[-1].stop_s:.1f} s of the other. Check that both are of the same "
                    f"sitting; if so, add a column {name}_onset."
                )
        return list(rows)

    def _shared_links(self, streams: Mapping[str, Outline], leader: str, name: str) -> list[Link]:
        with error_context(file_names(self.sources, leader, name)):
            try:
                links = self._links({one: streams[one] for one in (leader, name)})
            except NoClockFits as error:
                raise InputError(f"{error} {_how_to_state_start(leader, name)}") from None
        for basis in dict.fromkeys(link.clock.basis for link in links):
            self._note(f"The {leader} and {name} streams were lined up by {basis}.", name)
        if len(links) < len(streams[leader].parts()) * len(streams[name].parts()):
            self._note(
                f"Beyond a break in the recording, nothing lines the {name} stream up. To keep it "
                f"there, give each trial a row with its onset, duration and {name}_onset.",
                name,
            )
        return [link for link in links if link.start_s < link.stop_s] or links

    def _links(self, pair: Mapping[str, Outline]) -> list[Link]:
        (leader, leading), (name, other) = pair.items()
        starts_s = self.options.stream_starts_s
        if name in starts_s:
            start_s = starts_s[name] - starts_s.get(leader, 0)
            clock = ClockMap(-start_s, 1.0, "`stream_starts_s`")
            return link_by_start(clock, leading, other, start_s)
        is_one_file = leading.source.path == other.source.path
        if is_one_file and has_date_field(leading.source.path):
            return [Link(ClockMap(0.0, 1.0, "their one file"), 0.0, leading.duration_s, False)]
        by_markers = not is_one_file and not self._goes_by_date(pair)
        if by_markers and (links := link_by_markers(leading, other, self.options)):
            return links
        if starts_s.get(leader) and not (is_one_file or are_dated(leading, other)):
            raise InputError(
                f"`stream_starts_s` names the {leader} stream, in whose seconds the others are "
                f"timed. Under [markers] in study.toml, say when the {name} stream began, as in "
                f"stream_starts_s = {{{name} = {-starts_s[leader]:g}}}."
            )
        clock = self._by_stamps(pair, is_one_file or self.options.one_clock)
        return link_by_start(clock, leading, other)

    def _by_stamps(self, pair: Mapping[str, Outline], is_one_clock: bool) -> ClockMap:
        leading, other = pair.values()
        by_header = not is_one_clock and are_dated_by_header(leading, other)
        if by_header and self.sittings.keeps_a_sittings_date(pair):
            if are_equally_long(leading, other) and self.sittings.were_cut_alike(pair):
                return ClockMap(0.0, 1.0, "their equal lengths")
            if abs(dated_lead_s(pair, self.config)) > TOGETHER_S:
                raise NoClockFits(
                    "Several files of this person have the same date, so it is not when each "
                    "began. Check that both are of the same sitting."
                )
        leading, other = in_one_zone(pair, self.config)
        return by_time_stamps(leading, other, is_one_clock)

    def _goes_by_date(self, pair: Mapping[str, Outline]) -> bool:
        """Time stamps go before rhythm, which a wearable's few tags could fit by chance.

        A header's date is too coarse for that.
        """
        has_markers = self.options.sync or self._share_markers(pair)
        by_header = any(has_date_field(one.source.path) for one in pair.values())
        return "body" in pair and are_dated(*pair.values()) and not (has_markers or by_header)

    def _on_other_clock(self, row: Row, name: str, links: Sequence[Link], shared: Part) -> Row:
        if row.get(LEFT_OUT):
            return row
        onset_s = float(np.nan_to_num(row.get("onset", np.nan), nan=shared[0]))
        rest_s = shared[1] - onset_s
        duration_s = float(np.nan_to_num(row.get("duration", np.nan), nan=rest_s))
        link = next((one for one in links[::-1] if one.start_s - ROUNDING_S <= onset_s), links[0])
        shared_s = duration_s
        if onset_s + duration_s > link.stop_s + ROUNDING_S:
            shared_s = link.stop_s - onset_s if link.stops_at_break else 0
        if onset_s < link.start_s - ROUNDING_S or shared_s <= 0:
            self._note(f"Some trials lie outside the {name} stream, and go without it.", name)
            return row | {name: None}
        if shared_s < duration_s:
            self._note(f"Some trials have the {name} stream only up to a break.", name)
        return row | {
            "onset": onset_s,
            "duration": duration_s,
            f"{name}_onset": link.clock.at(onset_s),
            f"{name}_duration": shared_s * link.clock.ratio,
        }

    def _note(self, text: str, stream: str) -> None:
        self.notes.append(Note(text, self.sources[stream].path.name))


def file_names(sources: Mapping[str, Source], *streams: str) -> str:
    return " and ".join(dict.fromkeys(str(sources[name]) for name in streams))


def _how_to_state_start(leader: str, name: str) -> str:
    return (
        f"If you know at which second of the {leader} stream the {name} stream began, give it "
        f"under [markers] in study.toml, as in stream_starts_s = {{{name} = 0}}; or add a column "
        f"{name}_onset."
    )


def may_need_alignment(trials: pd.DataFrame, config: Config) -> bool:
    """Whether any row may hold streams that are lined up without being asked for."""
    others = [trials[name].dropna() for name in timed_modalities()[1:] if name in trials]
    if any(_is_xdf(source) for column in others for source in column):
        return True
    trials = _without_own_onsets(trials)
    files = trials[[name for name in timed_modalities() if name in trials]]
    if "body" in files and any(map(may_be_dated, set(files["body"].dropna()))):
        return True
    # One trial's files tell of a sitting's devices, so that opening a study stays quick.
    first = files[~trials.duplicated(["subject", "session", "baseline"]).to_numpy()]
    sets = dict.fromkeys(tuple(row.dropna().items()) for _, row in first.iterrows())
    aligners = (Aligner(config, MarkerOptions(), dict(one), [], Sittings(config)) for one in sets)
    return any(one.has_evidence() for one in aligners)


def _without_own_onsets(trials: pd.DataFrame) -> pd.DataFrame:
    """The rows with several streams that `onset` has to serve, and only those streams."""
    names = [name for name in timed_modalities() if name in trials]
    onsets = trials.reindex(columns=[f"{name}_onset" for name in names]).replace("", np.nan)
    files = trials[names].where(onsets.isna().to_numpy())
    return trials.assign(**files)[(files.notna().sum(axis=1) > 1).to_numpy()]


def _are_plain(*sources: Source) -> bool:
    return not any(one.reader or one.path.suffix.lower() in PICTURES for one in sources)


def _is_xdf(source: Source) -> bool:
    return source.path.suffix.lower() in (".xdf", ".xdfz")
