"""Features of the eyes: events, gaze position, the pupil and areas of interest."""
