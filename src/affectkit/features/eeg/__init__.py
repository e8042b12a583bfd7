"""The EEG part of a recipe: its extractor and its table of feature sets."""
