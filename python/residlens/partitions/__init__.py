"""Tables beyond one machine's memory: a folder of Parquet or a Dask data frame, worked on in batches of whole sites."""
