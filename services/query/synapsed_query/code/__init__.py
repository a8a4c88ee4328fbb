"""Reading the indexes that the ingest worker writes."""
