"""What any program needs: files, text, the console, workers and limits."""
