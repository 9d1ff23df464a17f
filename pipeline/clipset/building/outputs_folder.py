"""What the stages have made: whether it is still fresh, and sharing it through DVC."""
