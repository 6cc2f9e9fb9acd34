"""Rows that arrive as Arrow batches: Delta Lake and Iceberg tables, datasets and streams."""
