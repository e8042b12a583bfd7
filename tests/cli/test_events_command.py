import numpy as np
import pandas as pd
import pytest
from pytest import approx
from typer.testing import CliRunner

from affectkit.cli import app
from affectkit.errors import InputError

GEOMETRY = "[gaze]\nscreen_px = [1920, 1080]\nscreen_mm = [530, 300]\ndistance_mm = 650\n"


@pytest.fixture
def file(tmp_path):
    """Steady gaze on a clock that starts at 100 s, with two seconds written as zeros."""
    table = pd.DataFrame({"time": 100 + np.arange(1000) / 100, "x_px": 960, "y_px": 540})
    table["pupil_mm"] = 4
    table.iloc[400:600, 1:] = 0
    (tmp_path / "gaze").mkdir()
    table.to_csv(tmp_path / "gaze" / "one.csv", index=False)
    return tmp_path / "gaze" / "one.csv"


def run(file, *options):
    out = file.parent / "events.csv"
    arguments = [str(one) for one in ("events", file, "--out", out, *options)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return pd.read_csv(out), result.output


def test_zeros_are_no_fixation_in_the_corner_and_onsets_count_from_the_first_sample(file):
    table, said = run(file)
    assert list(table.columns[:3]) == ["kind", "onset", "duration"]
    assert table[["kind", "x_px", "y_px"]].to_numpy().tolist() == [["fixation", 960, 540]] * 2
    assert table["onset"].tolist() == approx([0, 6])
    assert "geometry is unknown" in said


def test_geometry_comes_from_options_or_the_study_and_options_win(file):
    geometry = ["--screen-px", "1920x1080", "--screen-mm", "530,300", "--distance-mm", 650]
    assert run(file, *geometry)[0]["x_deg"].tolist() == [0, 0]
    (file.parents[1] / "study.toml").write_text(GEOMETRY + "[events]\nblink_margin_s = 0.2\n")
    table, said = run(file)
    assert (table["x_deg"][1], table["onset"][1]) == approx((0, 6.2))
    assert "study.toml" in said
    assert run(file, "--blink-margin-s", 0)[0]["onset"][1] == approx(6)


def test_a_plot_is_written(file, tmp_path):
    run(file, "--plot", tmp_path / "events.png", "--detector", "ivt")
    assert (tmp_path / "events.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--detector", "device"], "one.csv: The file holds no events"),
        (["--detector", "best"], "'adaptive', 'ivt'"),
        (["--max-speed-deg-s", 20], "needs --detector ivt"),
        (["--blink-margin-s", 50], "blink_margin_s"),
        (["--screen-px", "wide"], "screen_px"),
        (["--study", "nowhere"], "--study nowhere"),
        (["--plot", "events.doc"], ".png"),
    ],
)
def test_mistakes_are_named(file, options, message):
    with pytest.raises(InputError, match=message):
        run(file, *options)


def test_the_recording_is_not_overwritten(file):
    with pytest.raises(InputError, match="not an earlier output"):
        run(file, "--out", file)


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_a_plot_replaces_only_an_earlier_plot(file, tmp_path, suffix):
    plot = tmp_path / f"figure{suffix}"
    plot.write_text("mine")
    with pytest.raises(InputError, match="another --plot"):
        run(file, "--plot", plot)
    assert plot.read_text() == "mine"
    plot.unlink()
    run(file, "--plot", plot)
    run(file, "--plot", plot)


def test_a_coders_list_of_events_is_not_overwritten(file):
    coded = file.with_name("events.csv")
    coded.write_text("kind,onset,duration\nfixation,0,0.3\n")
    with pytest.raises(InputError, match="not an earlier output"):
        run(file)
