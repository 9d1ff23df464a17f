"""Referees that are not vision-language models: a small student, or any program."""
