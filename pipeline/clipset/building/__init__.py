"""Building a dataset: planning, fetching and cutting its clips, and keeping the outputs fresh."""
