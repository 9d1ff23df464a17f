"""Making questions from footage: writing, drafting and deriving them."""
