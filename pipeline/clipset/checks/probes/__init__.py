"""Measurements of pictures, and probes: simple rules that try to guess the answers."""
