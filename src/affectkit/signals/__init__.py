"""Arrays in, arrays out, and the typed recordings that carry them."""
