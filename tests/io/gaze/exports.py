"""Small exports in each tracker's layout, with values that are easy to follow."""

EYELINK = """\
** CONVERTED FROM test.edf
** SREB2.2.299 WIN32
MSG\t900 DISPLAY_COORDS 0 0 999 799
MSG\t950 !CAL Cal coeff:
  -0.0004  131.07
5 lines of instructions follow
START\t1000 \tLEFT\tRIGHT\tSAMPLES\tEVENTS
PUPIL\tDIAMETER
SAMPLES\tGAZE\tLEFT\tRIGHT\tRATE\t 500.00
1000\t  500.0\t  400.0\t 1000.0\t  510.0\t  410.0\t  900.0\t.....
MSG\t1001 -4 face on
1002\t  501.0\t  401.0\t 1001.0\t   .\t   .\t    0.0\t...C.
INPUT\t1003\t7
1004\t  502.0\t  402.0\t 1002.0\t  512.0\t  412.0\t  902.0\t.....
EFIX L   1000\t1004\t6\t  501.0\t  401.0\t   1001
EBLINK R 1002\t1002\t2
END\t1005 \tSAMPLES\tEVENTS
START\t2000 \tRIGHT\tSAMPLES\tEVENTS
SAMPLES\tGAZE\tRIGHT\tHTARGET\tRATE\t 500.00
2000\t  600.0\t  300.0\t  800.0\t... \t 5069.0\t 3637.0\t  577.5 .............
2002\t  601.0\t  301.0\t  801.0\t... \t 5069.0\t 3637.0\t  577.5 .............
ESACC R  2000\t2002\t4\t   .\t   .\t  601.0\t  301.0\t   0.50\t     57
2004\t  602.0\t  302.0\t  802.0\t... \t 5069.0\t 3637.0\t  577.5 .............
"""

PRO_LAB = """\
Recording timestamp [ms]|Sensor|Event|Event value|Gaze point left X [DACS px]|\
Gaze point left Y [DACS px]|Pupil diameter left [mm]|Validity left|Eye movement type|\
Eye movement type index|Presented Stimulus name|Recording resolution width [px]|\
Recording resolution height [px]
0||ImageStimulusStart|smile|||||||smile|1000|800
10|Eye Tracker|||500|400|3,125|Valid|Fixation|1|smile|1000|800
15|Mouse|||||||Fixation|1|smile|1000|800
20|Eye Tracker|||502|402|3,250|Valid|Fixation|1|smile|1000|800
30|Eye Tracker||||||Invalid|EyesNotFound|1|smile|1000|800
40|Eye Tracker|||700|400|3,500|Valid|Fixation|2|smile|1000|800
""".replace("|", "\t")

STUDIO = """\
Recording resolution:| 1000 x 800

Timestamp|GazePointXLeft|GazePointYLeft|PupilLeft|ValidityLeft|FixationIndex|Event|Descriptor|
0||||||ImageStart|smile|
10|500,0|400,0|3,125|0|1|||
20|502,0|402,0|3,25|0|1|||
30|-1000|-800|-1|4||||
40|700,0|400,0|3,5|0|2|||
""".replace("|", "\t")

GAZEPOINT = """\
MEDIA_NAME,TIME(2022/09/19 13:34:49.156),TIMETICK(f=1000),FPOGX,FPOGY,FPOGD,FPOGID,FPOGV,\
BPOGX,BPOGY,BPOGV,USER,BKID,LPD,LPV,LPMM,LPMMV,
a,0.00,500,0.5,0.5,0.00,1,1,0.5,0.5,1,,0,15,1,3.0,1,
a,0.01,510,0.5,0.5,0.01,1,1,0.5,0.25,1,go,0,15,1,3.5,1,
a,0.02,520,0.5,0.5,0.01,1,0,0.5,0.25,0,,7,15,0,3.5,0,
b,0.00,530,0.7,0.5,0.00,2,0,1.25,0.5,1,,0,15,1,4.0,1,
"""

SMI_SAMPLES = """\
## Calibration Area:\t1000\t800
## Stimulus Dimension [mm]:\t500\t400
## Head Distance [mm]:\t250
Time,Type,Trial,R Dia X [px],R POR X [px],R POR Y [px],R Event Info
5000000,SMP,1,12.0,1000.00,400.00,Fixation
5001000,MSG,1,# Message: smile, then frown
5004000,SMP,1,0.00,0.00,0.00,Blink
5008000,SMP,1,13.0,500.00,400.00,Fixation
"""

SMI_EVENTS = """\
[BeGaze]
Table Header for Fixations:
Event Type|Trial|Number|Start|End|Duration|Location X|Location Y

Table Header for Blinks:
Event Type|Trial|Number|Start|End|Duration

Table Header for User Events:
Event Type|Trial|Number|Start|Description

Fixation L|1|1|1000000|1200000|200000|10.5|20.5
UserEvent|1|1|1100000|# Message: smile
Blink R|1|1|1200000|1300000|100000
""".replace("|", "\t")

BEGAZE = """\
RecordingTime [ms]|Category Group|Category Right|Index Right|Pupil Diameter Right [mm]|\
Point of Regard Right X [px]|Point of Regard Right Y [px]
100.0|Information|Separator|-|-|-|-
100.0|Eye|Visual Intake|1|3.0|10.0|20.0
104.0|Eye|Visual Intake|1|3.5|12.0|20.0
108.0|Eye|Blink|1|0.0|0.0|0.0
""".replace("|", "\t")

CORE = {
    "gaze_positions.csv": """\
gaze_timestamp,confidence,norm_pos_x,norm_pos_y,gaze_point_3d_x,gaze_point_3d_y,gaze_point_3d_z
9.00,0.9,0.5,0.75,,,
9.02,0.2,0.5,0.75,,,
9.01,0.9,0.6,0.75,,,
""",
    "pupil_positions.csv": """\
pupil_timestamp,eye_id,confidence,norm_pos_x,diameter,method,diameter_3d
8.995,0,1,0.5,30,2d c++,
8.995,0,1,0.5,30,pye3d 0.3.0 real-time,3.0
9.000,1,1,0.5,50,pye3d 0.3.0 real-time,5.0
9.010,1,0,0.5,50,pye3d 0.3.0 real-time,9.0
9.015,0,1,0.5,40,pye3d 0.3.0 real-time,4.0
""",
    "blinks.csv": "id,start_timestamp,duration,end_timestamp\n1,9.015,0.2,9.215\n",
    "annotations.csv": "index,timestamp,label,duration\n3,9.01,smile,2.0\n",
}

NEON = {
    "gaze.csv": """\
timestamp [ns],gaze x [px],gaze y [px],worn,blink id,azimuth [deg],elevation [deg]
1700000000000000001,800,600,1.0,,1.0,2.0
1700000000005000002,800,600,0.0,,1.0,2.0
1700000000010000003,800,600,1.0,,3.0,-4.0
""",
    "3d_eye_states.csv": """\
timestamp [ns],pupil diameter left [mm],pupil diameter right [mm]
1700000000000000001,3.0,4.0
1700000000005000002,3.25,4.25
1700000000010000003,3.5,4.5
""",
    "saccades.csv": """\
saccade id,start timestamp [ns],end timestamp [ns],duration [ms],amplitude [deg]
1,1700000000005000001,1700000000025000001,20,6.3
""",
    "events.csv": "timestamp [ns],name,type\n1700000000002000001,smile,recording\n",
}

BIDS = {
    "sub-1_task-a_recording-eye1_physio.tsv": (
        "70\t500\t800\t4\n72\tn/a\tn/a\t0\n74\t1000\t400\t16\n"
    ),
    "sub-1_task-a_recording-eye2_physio.tsv": "70\t500\t400\t4\n72\t500\t400\t4\n74\t500\t400\t4\n",
    "sub-1_task-a_recording-eye1_physio.json": '{"RecordedEye": "right"}',
    "sub-1_task-a_recording-eye2_physio.json": '{"RecordedEye": "left"}',
    "task-a_physio.json": """{
        "Columns": ["timestamp", "x_coordinate", "y_coordinate", "pupil_size"], "StartTime": -1,
        "timestamp": {"Units": "ms"}, "x_coordinate": {"Units": "pixel"},
        "pupil_size": {"Units": "arbitrary", "Description": "Pupil area"}}""",
    "sub-1_task-a_recording-eye1_physioevents.tsv": "70\t72\tfixation\tn/a\n71\tn/a\tn/a\tgo\n",
    "task-a_physioevents.json": '{"Columns": ["onset", "duration", "trial_type", "message"]}',
    "sub-1_task-a_events.tsv": "onset\tduration\ttrial_type\n0.5\t2\tsmile\n",
    "task-a_events.json": """{"StimulusPresentation": {"ScreenDistance": 0.25,
        "ScreenOrigin": ["bottom", "left"], "ScreenResolution": [1000, 800],
        "ScreenSize": [0.5, 0.5]}}""",
}

PLAIN = "time,x_deg,y_deg,pupil_mm,marker\n5.00,0,0,3,\n5.01,1,2,3.5,go\n5.02,,,,\n5.03,3,4,4,\n"

SINGLE_FILES = [EYELINK, PRO_LAB, STUDIO, GAZEPOINT, SMI_SAMPLES, SMI_EVENTS, BEGAZE, PLAIN]


def write_files(folder, files):
    """Write texts by name, and return the first one's path."""
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    return folder / next(iter(files))
