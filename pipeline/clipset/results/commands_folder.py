"""The commands that are not stages. Each returns its result, and the CLI prints it."""
