"""Runs searches on a Dask cluster. Dask schedules the tasks, moves their data, and repeats lost work."""
