"""The five stages: fetch, prepare, audit, pack and push."""
