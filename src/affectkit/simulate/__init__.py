"""Studies with known effects, written as real files."""
