"""Entries held on Dask workers."""
