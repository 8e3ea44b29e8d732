"""A file, as people save it, to a typed frame."""
