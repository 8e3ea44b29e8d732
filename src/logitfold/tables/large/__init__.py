"""Tables that are never held whole: in files, in a lazy frame or on a cluster."""
