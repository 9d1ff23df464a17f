"""Prompts, model runs and scores. This package reads a release, and no private file."""
