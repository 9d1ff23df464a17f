"""Reading sheets and annotation files, and giving each question its label."""
