"""Which clips a dataset has, and which questions about them are released."""
