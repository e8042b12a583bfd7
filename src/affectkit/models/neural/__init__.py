"""The `Model` of each network: its settings, the features it needs, and how it is built."""
