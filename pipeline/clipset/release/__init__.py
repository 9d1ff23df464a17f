"""Writing, reading and publishing a release."""
