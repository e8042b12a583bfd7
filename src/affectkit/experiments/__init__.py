"""Many evaluations with one purpose: explanations, and the papers' recipes."""
