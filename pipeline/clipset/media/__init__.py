"""Timelines, decoding, clips and stills. Nothing here knows of datasets."""
