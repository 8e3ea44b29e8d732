"""Files and frames to typed columns with roles."""
