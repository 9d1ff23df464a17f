"""Having a vision model propose questions, which then wait for review."""
