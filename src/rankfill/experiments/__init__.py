"""Planted matrices and the figures of the two papers."""
