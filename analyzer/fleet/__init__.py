"""The scan of many cases, each in a worker process, on this machine or on a Dask cluster.

`scanning` has `scan`. `executors` hands its jobs to a `process_pool` of `worker`s, `store` saves
the `records` that come back, and `summary` and `screen` add them up.
"""
