"""Finding the questions that a model answers without the pictures, or without time."""
