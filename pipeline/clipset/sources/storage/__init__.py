"""Getting and keeping a video's bytes, whatever its source."""
