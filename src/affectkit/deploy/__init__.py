"""A trained model in use: its file, prediction, live streams and export."""
