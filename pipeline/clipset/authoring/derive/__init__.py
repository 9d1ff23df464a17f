"""Questions whose answers follow from events and instructions that are already known."""
