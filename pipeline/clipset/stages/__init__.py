"""What the commands do. The five stages are fetch, prepare, audit, pack and push."""
