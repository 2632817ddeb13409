"""Hold-outs that imitate a table's gaps, and calibration on them."""
