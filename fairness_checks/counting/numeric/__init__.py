"""Columns read as quantities: their ranges, medians, bins and samples."""
