"""Grades, agreement, and merging them into the sheet."""
