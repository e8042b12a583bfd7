import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose

from affectkit.errors import InputError
from affectkit.io.gaze import read_gaze
from tests.io.xdf_files import write_xdf

SURFACE = """\
section id,recording id,timestamp [ns],gaze detected on surface,\
gaze position on surface x [normalized],gaze position on surface y [normalized],fixation id,blink id
s,r,1700000000000000000,True,0.25,0.1,1,
s,r,1700000000005000000,False,,,1,
s,r,1700000000010000000,False,1.5,0.5,,
s,r,1700000000015000000,True,0.5,0.5,,1
"""


def vectors(names, ahead=1):
    """30 degrees to the right, lost in two ways, and 45 degrees up."""
    rows = [(0.5, 0, ahead * 0.75**0.5), (0, 0, 0), (-1, -1, -1), (0, 0.5**0.5, ahead * 0.5**0.5)]
    lines = [f"{at / 90},{x},{y},{z}\n" for at, (x, y, z) in enumerate(rows)]
    return f"time,{','.join(names.format(axis) for axis in 'xyz')}\n{''.join(lines)}"


@pytest.mark.parametrize("ahead", [1, -1])
@pytest.mark.parametrize(
    "names", ["gaze_{}", "LeftGazeDirection{}", "gaze_direct_L.{}", "combined_gaze_forward_{}"]
)
def test_unit_vectors_become_angles(read, names, ahead):
    gaze = read(vectors(names, ahead))
    (points,) = gaze.positions.values()
    assert_allclose(points, [[30, 0], [nan, nan], [nan, nan], [0, -45]], atol=1e-5)
    assert (gaze.position_unit, gaze.head_mounted, gaze.wraps) == ("deg", True, False)


def test_vectors_under_other_names_are_described(read):
    columns = {axis: f"v{axis}" for axis in "xyz"}
    assert read(vectors("v{}"), columns=columns, y_up=False).positions["both"][3, 1] == 45
    with pytest.raises(InputError, match="Remove position_unit"):
        read(vectors("v{}"), columns=columns, position_unit="rad")


def test_a_third_coordinate_of_pixels_is_no_direction(read):
    assert read("time,x,y,z\n0,500,400,60\n0.01,500,400,60\n").position_unit == "px"


def test_pupil_clouds_gaze_on_a_surface(read):
    fixations = (
        "fixation id,start timestamp [ns],end timestamp [ns],fixation detected on surface,"
        "fixation x [normalized],fixation y [normalized]\n"
        "1,1700000000000000000,1700000000010000000,True,0.25,0.1\n"
    )
    gaze = read({"gaze.csv": SURFACE, "fixations.csv": fixations}, screen_px=(1000, 800))
    assert_allclose(gaze.positions["both"], [[250, 80], [nan, nan], [1500, 400], [nan, nan]])
    assert gaze.events[["x", "y", "duration_s"]].to_numpy().tolist() == [[250, 80, 0.01]]
    assert not gaze.head_mounted


def test_pupil_clouds_gaze_in_a_reference_image(read):
    text = SURFACE.replace("on surface", "in reference image").replace("normalized", "px")
    gaze = read(text.replace("0.25,0.1", "250,80"))
    assert (gaze.positions["both"][0].tolist(), gaze.position_unit) == ([250, 80], "px")


def test_an_enrichment_of_several_recordings_is_refused_and_each_can_be_read(read):
    text = SURFACE.replace("s,r,17000000000100", "t,q,17000000000100")
    with pytest.raises(InputError, match=r"line 4: another recording.*'recording id'"):
        read(text)
    assert len(read("".join(row for row in text.splitlines(True) if ",q," not in row)).time_s) == 3


def test_pupil_cores_surfaces_count_from_the_bottom(read):
    names = "world_timestamp,world_index,gaze_timestamp,x_norm,y_norm,x_scaled,y_scaled,on_surf"
    gaze = read(f"{names},confidence\n9,1,9,0.25,0.75,1,1,True,1\n9,1,9.01,0.2,0.7,1,1,True,0.1\n")
    assert_allclose(gaze.positions["both"], [[0.25, 0.25], [nan, nan]])
    assert not gaze.head_mounted
    assert np.diff(gaze.time_s) == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("name", "labels", "is_worn"),
    [
        ("Neon Companion_Neon Gaze", ["x_px", "y_px"], True),
        ("Vive", ["gaze_direction_x", "gaze_direction_y", "gaze_direction_z"], True),
        ("Tobii", ["x_px", "y_px"], False),
    ],
)
def test_a_stream_is_head_mounted_by_its_name_or_its_directions(tmp_path, name, labels, is_worn):
    rows = [[0.6, 0.0, 0.8][: len(labels)]] * 9
    path = write_xdf(tmp_path / "a.xdf", (name, "Gaze", 100, labels, np.arange(9) / 100, rows))
    assert read_gaze(path).head_mounted is is_worn


def test_events_in_fullwidth_letters_are_kept(read):
    kind = "".join(chr(ord(letter) + 0xFEE0) for letter in "Fixation")
    gaze = read(f"event,onset,duration,x_deg,y_deg\n{kind},0,0.3,1,2\nfixation,0.4,0.2,3,4\n")
    assert gaze.events["duration_s"].tolist() == pytest.approx([0.3, 0.2])
