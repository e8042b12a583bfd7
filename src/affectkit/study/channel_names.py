"""The channels that `[eeg]` names, held against all of a study's files."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from affectkit.errors import InputError, listed, suggest
from affectkit.io.eeg import read_eeg
from affectkit.io.eeg.channels import unmatched_names
from affectkit.io.eeg.options import EEGOptions
from affectkit.study.study import Study


def refuse_unknown_channels(study: Study) -> None:
    """A name that no file has is misspelt, and the channel that it means would stay an input.

    Files are opened only until every name is found, which the first one usually settles. Those
    of trials that were left out, as by `--where`, count too.
    """
    for _, part in study.parts():
        options = part.config.table("eeg", EEGOptions)
        if not options.named_channels or "eeg" not in part.modalities:
            continue
        where = f"{part.config.path} [eeg]"
        unknown: dict[tuple[str, str], list[str]] = {one: [] for one in options.named_channels}
        for labels in _labels_by_file(part if part.whole is None else part.whole, options):
            if not labels:
                keys = listed(dict.fromkeys(f"`{key}`" for key, _ in options.named_channels))
                raise InputError(
                    f"{where}: {keys} cannot be applied to arrays in memory or to a benchmark's "
                    "files. Remove that, and choose the electrodes with --channels."
                )
            lacking = unmatched_names(labels, options)
            unknown = {
                one: list(dict.fromkeys([*seen, *lacking[one]]))
                for one, seen in unknown.items()
                if one in lacking
            }
            if not unknown:
                break
        if problems := [
            f"{where}: `{key}` names '{name}', but no EEG file of the study has that channel"
            f"{' after `rename`' if options.rename and key != 'rename' else ''}. "
            f"{suggest(name, choices)} Correct the name, or remove it."
            for (key, name), choices in unknown.items()
            if choices and not _is_a_precaution(key, name, choices)
        ]:
            raise InputError("\n".join(problems))


def _is_a_precaution(key: str, name: str, labels: Sequence[str]) -> bool:
    """A lab may exclude channels that this cap lacks. A slip would resemble one that it has."""
    return key == "exclude" and not get_close_matches(name.casefold(), map(str.casefold, labels))


def _labels_by_file(study: Study, options: EEGOptions) -> Iterator[tuple[str, ...]]:
    for source in dict.fromkeys(one.whole for one in study.trials["eeg"].dropna()):
        try:
            if source.in_memory is None and source.reader is None:
                yield read_eeg(source.path, options, with_samples=False).labels
            else:
                recording = next(iter(source.read("eeg", study.config).values()))
                yield getattr(recording, "labels", ())
        except InputError:
            continue  # It is reported when the file is measured, with its line in the table.
