"""Annotation files: questions that are each asked of one clip."""
