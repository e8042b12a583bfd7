"""One device format per file, into recordings."""
