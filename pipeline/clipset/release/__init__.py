"""The published format, and its reader. It holds public data only."""
