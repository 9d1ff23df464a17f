"""Calling models. Each provider has one file, which is loaded only when it is used."""
