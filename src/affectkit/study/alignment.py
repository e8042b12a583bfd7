"""Each trial's times on the streams that follow the leading one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affectkit.errors import InputError, error_context
from affectkit.io.dates import has_date_field
from affectkit.io.eeg.raw import HoldsEpochs
from affectkit.io.face import VIDEOS
from affectkit.io.image import SUFFIXES as PICTURES
from affectkit.modalities import timed_modalities
from affectkit.study.config import Config
from affectkit.study.markers import MarkerOptions
from affectkit.study.notes import Note
from affectkit.study.rows import LEFT_OUT, ROUNDING_S, Row, are_timed, own_onsets
from affectkit.study.sources import Outline, Part, Source, outline
from affectkit.study.sync import (
    ClockMap,
    Link,
    by_time_stamps,
    link_by_markers,
    link_by_start,
    share_markers,
)
from affectkit.study.wall_clocks import (
    are_cut_alike,
    are_dated,
    are_equally_long,
    in_one_zone,
    may_be_dated,
)


@dataclass(frozen=True)
class Aligner:
    """Lines up the streams of one set of files, and collects `notes`."""

    config: Config
    options: MarkerOptions
    sources: Mapping[str, Source]
    notes: list[Note]

    def by_wall_clocks(self, rows: Sequence[Row]) -> list[Row]:
        """A wearable starts when it is put on, so it is lined up without being asked for."""
        leader, *others = self.sources
        if not others or "body" not in self.sources or are_timed(rows):
            return list(rows)
        name, body = others[0] if leader == "body" else "body", self.sources["body"]
        pair = {one: self.sources[one] for one in (leader, name)}
        if not may_be_dated(body) or pair[leader].path == pair[name].path:
            return list(rows)
        if any(source.path.suffix.lower() in PICTURES for source in pair.values()):
            return list(rows)
        try:
            streams = {one: self.rough_outline(one) for one in pair}
        except HoldsEpochs:
            return list(rows)
        is_cut, both_dated = are_cut_alike(*streams.values()), are_dated(*streams.values())
        is_cut &= not both_dated or sum(not row.get("baseline") for row in rows) <= 1
        if is_cut or not are_dated(streams["body"]):
            reason = "are equally long" if is_cut else "share no wall clock"
            self._note(
                f"The {leader} and {name} streams {reason}, and were taken to start together. If "
                f"they did not, add a column {name}_onset.",
                name,
            )
            return list(rows)
        if both_dated or share_markers(streams[leader], streams[name], self.options):
            return self.synchronised(rows, streams, leader)
        self._note(
            f"The {name} stream was left out: only the body's file has a true date, and the two "
            f"differ in length, so nothing lines them up. Add a column {name}_onset or, if both "
            f"began together, write stream_starts_s = {{{name} = 0}} under [markers] in "
            "study.toml.",
            name,
        )
        return [row | {name: None} for row in rows]

    def of_bare_files(self, row: Row, slack: float) -> Row:
        """No table vouches that bare files start together, so they go by what they show.

        Files with nothing to line them up may differ in length by the share `slack`.
        """
        paths = {source.path for source in self.sources.values()}
        is_told = self.options.trials or self.needs_sync([row])
        if len(paths) < 2 or is_told or any(path.suffix.lower() in PICTURES for path in paths):
            return row
        try:
            streams = {name: self.rough_outline(name) for name in self.sources}
        except HoldsEpochs:
            return row
        leader, *others = streams
        for name in others:
            pair = streams[leader], streams[name]
            is_linked = are_dated(*pair) or share_markers(*pair, self.options)
            if is_linked and not are_cut_alike(*pair):
                continue
            if not are_equally_long(*pair, slack):
                raise InputError(
                    f"{file_names(self.sources, leader, name)} last {pair[0].duration_s:.0f} and "
                    f"{pair[1].duration_s:.0f} s, and nothing in them says when each began. In a "
                    f"file for --config, write stream_starts_s = {{{name} = 0}} under [markers], "
                    f"with the second of the {leader} stream at which it began."
                )
            self._note(f"The {leader} and {name} streams were taken to start together.", name)
            del streams[name]
        return self.synchronised([row], streams, leader)[0]

    def rough_outline(self, name: str) -> Outline:
        """A video has no date or markers, and reading it would take minutes."""
        source = self.sources[name]
        if source.path.suffix.lower() in VIDEOS:
            from affectkit.io.face.video import stated_length_s

            if length_s := stated_length_s(source.path):
                return Outline(source, (), None, length_s)
        return outline(source, name, self.config)

    def needs_sync(self, rows: Sequence[Row]) -> bool:
        if len(self.sources) < 2 or are_timed(rows):
            return False
        in_one_file = len({source.path for source in self.sources.values()}) < len(self.sources)
        is_xdf = any(map(_is_xdf, self.sources.values()))
        return bool((in_one_file and is_xdf) or self.options.sync or self.options.stream_starts_s)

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
            links = self._links({one: streams[one] for one in (leader, name)})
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
        (_, leading), (name, other) = pair.items()
        if (start_s := self.options.stream_starts_s.get(name)) is not None:
            clock = ClockMap(-start_s, 1.0, "`stream_starts_s`")
            return link_by_start(clock, leading, other, start_s)
        is_one_file = leading.source.path == other.source.path
        if is_one_file and has_date_field(leading.source.path):
            return [Link(ClockMap(0.0, 1.0, "their one file"), 0.0, leading.duration_s, False)]
        by_markers = not is_one_file and not self._goes_by_date(pair)
        if by_markers and (links := link_by_markers(leading, other, self.options)):
            return links
        return link_by_start(by_time_stamps(*in_one_zone(pair, self.config)), leading, other)

    def _goes_by_date(self, pair: Mapping[str, Outline]) -> bool:
        """Time stamps go before rhythm, which a wearable's few tags could fit by chance.

        A header's date is too coarse for that.
        """
        leading, other = pair.values()
        has_markers = self.options.sync or share_markers(leading, other, self.options)
        by_header = any(has_date_field(one.source.path) for one in pair.values())
        return "body" in pair and are_dated(leading, other) and not (has_markers or by_header)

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


def may_need_alignment(trials: pd.DataFrame) -> bool:
    """Whether any row may hold streams that are lined up without being asked for."""
    others = [trials[name].dropna() for name in timed_modalities()[1:] if name in trials]
    has_xdf = any(_is_xdf(source) for column in others for source in column)
    return has_xdf or any(map(may_be_dated, _bodies_beside_others(trials)))


def _bodies_beside_others(trials: pd.DataFrame) -> set[Source]:
    """The body recordings of rows that have another stream, and no onsets of their own."""
    if "body" not in trials:
        return set()
    rows = trials[trials["body"].notna()]
    streams = rows[[name for name in timed_modalities() if name in rows]].notna().sum(axis=1)
    onsets = rows[[name for name in own_onsets() if name in rows]].replace("", np.nan)
    return set(rows["body"][(streams > 1) & onsets.isna().all(axis=1)])


def _is_xdf(source: Source) -> bool:
    return source.path.suffix.lower() in (".xdf", ".xdfz")
