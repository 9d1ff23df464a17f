"""Finding spans that are worth labelling."""
