"""The five methods as their papers have them, and as they are by default."""

import pytest

import affectkit as ak
from affectkit.errors import InputError
from tests.models.networks.test_models import unfitted
from tests.studies import write_edf_study


def test_the_papers_form_changes_defaults_but_not_what_the_user_set():
    settings = unfitted("attgraph:paper=true,epochs=3").settings
    assert (settings.learning_rate, settings.whiten, settings.epochs) == (0.01, False, 3)
    assert unfitted("attgraph:paper=false").settings == unfitted("attgraph").settings
    with pytest.raises(InputError, match="paper"):
        unfitted("attgraph:paper=perhaps")


@pytest.mark.parametrize(
    ("bands", "expected"),
    [((), [[4, 8], [8, 13], [13, 30], [30, 50]]), (("mu=9-12",), [[9, 12]])],
)
def test_emotrans_brings_its_bands_and_filter_unless_the_user_names_others(
    bands, expected, tmp_path
):
    write_edf_study(tmp_path, people=2)
    (tmp_path / "study.toml").write_text("[cleaning]\nlow_pass_hz = 40")
    trained = ak.train(tmp_path, "state", "emotrans:paper=true,epochs=1", bands=bands, jobs=1)
    eeg = trained.pipeline.recipe.extractors["eeg"]
    assert [list(band[1:]) for band in eeg.bands] == expected
    assert (eeg.rate_hz, eeg.cleaning.high_pass_hz, eeg.cleaning.low_pass_hz) == (128, 2, 40)
