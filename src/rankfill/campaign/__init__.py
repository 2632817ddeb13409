"""Measuring campaigns kept on disk."""
