"""Choosing the cells to measure."""
