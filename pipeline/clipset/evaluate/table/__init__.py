"""The results table: its figures, its ranks, and the forms in which it is printed."""
