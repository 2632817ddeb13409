"""Writing tables and lists of cells."""
