import pytest

from affectkit.io.recognition import modalities_of


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("time,Fz,Cz", ["eeg"]),
        ("Sample Index,EXG Channel 0,EXG Channel 1", ["eeg"]),
        ("TimeStamp,RAW_TP9,RAW_AF7", ["eeg"]),
        ("Timestamp,EEG.Counter,EEG.T7", ["eeg"]),
        ("time,x_deg,y_deg", ["gaze"]),
        ("TIME,BPOGX,BPOGY", ["gaze"]),
        ("Time,L POR X [px],L POR Y [px]", ["gaze"]),
        ("timestamp [ns],azimuth [deg],elevation [deg]", ["gaze"]),
        ("start timestamp [ns],end timestamp [ns],blink id", []),
        ("frame,gaze_x,AU12_r", ["face"]),
        ("time,EDA,ECG", ["body"]),
        ("time,pupil,EDA", ["gaze"]),
        ("trials.thisN,pupil,rating", []),
        ("subject,skin,pulse", []),
        ("name,type,low_cutoff\r\nECG,ECG,0.1", []),
        ("TIME,BPOGX,BPOGY,GSR,GSRV", ["gaze"]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_table_is_recognised_by_its_header(tmp_path, header, expected, encoding):
    (tmp_path / "a.csv").write_text(header + "\r\n" + "1,2,3\r\n" * 1000, encoding, newline="")
    assert modalities_of(tmp_path / "a.csv") == expected


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.edf", b"0       ", ["eeg"]),
        ("a.edf", b"SR_RESEARCH_1000FILE", []),
        ("a.xdf", b"damaged", ["eeg"]),
        ("a.asc", b"", ["gaze"]),
        ("a.m4v", b"", ["face"]),
        ("a.jpg", b"", []),
        ("a.csv", b"Fz,Cz\n1,2\n", []),
    ],
)
def test_other_files_are_recognised_by_name_and_start(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)
    assert modalities_of(tmp_path / name) == expected
