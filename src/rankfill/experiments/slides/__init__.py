"""The experiments of Keshavan, Montanari and Oh, "Matrix Completion from a Few Entries"."""
