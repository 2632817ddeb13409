"""Finding the table in a grid of cells: its header, its edges, and what its columns are for."""
