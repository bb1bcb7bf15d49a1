"""Prep on a Dask frame: the same steps, run on a few whole columns at a time."""
