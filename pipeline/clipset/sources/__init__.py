"""Where footage comes from. Each kind of source lists its videos; `store` then gets their bytes."""
