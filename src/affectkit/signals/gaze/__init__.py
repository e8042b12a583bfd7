"""Eye-tracking signals: arrays in, arrays out."""
