"""Look inside a benchmark's study."""

import numpy as np

from affectkit.features.extraction import extract
from affectkit.features.extractor import Selection
from affectkit.features.recipe import Recipe, choose_inputs
from affectkit.workers import Workers
from tests.datasets.layouts.signals import stamp


def recordings(study, modality):
    """Each row that has this modality, with its recording."""
    files = {}
    for row in study.trials.itertuples():
        if source := getattr(row, modality):
            if source.whole not in files:
                files[source.whole] = source.read(modality, study.config)
            yield row, files[source.whole][source.part]


def features_of(study, *sets, **selection):
    recipe = Recipe.plan(study, choose_inputs(study), sets, Selection(**selection))
    return extract(study, recipe, Workers(jobs=1))[0]


def assert_stamped(eeg, person, trial, session=1, offset_uv=0):
    expected = stamp(person, trial, len(eeg.channels), session)
    np.testing.assert_allclose(eeg.samples_uv[:, :4] - offset_uv, expected, atol=0.01)


def noted(study, words):
    """The places of the notes that hold these words."""
    return [note.place for note in study.notes if words in note.text]
