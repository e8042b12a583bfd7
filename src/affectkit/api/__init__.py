"""The public functions. Their shared keywords are described in `affectkit.keywords`."""
