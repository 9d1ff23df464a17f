"""What the commands that are not stages do. Each returns its result, and the CLI prints it."""
