"""One file or folder for each type of source, which lists its videos."""
