"""Prompts, answers, runs and scores. All of it reads a release, and nothing private."""
