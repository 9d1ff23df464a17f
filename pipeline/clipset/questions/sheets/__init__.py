"""Reading and writing the sheets that people keep."""
