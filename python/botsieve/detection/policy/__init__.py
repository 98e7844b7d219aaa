"""Which vertices are examined and which may be suspects: `allow`, `within` and `exclude`."""
