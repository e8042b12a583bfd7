"""A recipe turns a `Study` into `Features`. A step here sees one file and no label."""
