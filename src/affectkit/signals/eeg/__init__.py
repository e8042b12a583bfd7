"""EEG: the recording type, cleaning and measures."""
