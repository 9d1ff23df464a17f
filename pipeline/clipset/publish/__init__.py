"""Writing and publishing a release."""
