"""Sheets, grades and agreement."""
