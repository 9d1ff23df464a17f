"""The audit report and the grading page."""
