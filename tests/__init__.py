"""A package, so that no `tests` which some library installs can stand in for it."""
