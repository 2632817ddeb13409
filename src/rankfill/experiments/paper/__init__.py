"""The experiments of Chen et al., "Completing Any Low-rank Matrix, Provably"."""
