"""The audit: what the checks look at, the report, repair and the second decoder."""
