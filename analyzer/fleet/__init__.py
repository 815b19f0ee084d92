"""Private. Many cases at once: each analysed in a child process, here or on a Dask cluster."""
