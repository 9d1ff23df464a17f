"""The audit: its inputs, its report, the repair of shortcuts, and the recheck with ffmpeg."""
