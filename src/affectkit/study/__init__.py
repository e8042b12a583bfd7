"""The trials table, its sources, clocks, targets and checks."""
