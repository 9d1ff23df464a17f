"""Seeded corpora for the shortcut check, as features and labels with no media."""

import numpy as np

from clipset.checks.shortcuts import judge


def warns(seed, recordings, *, by_recording, leak=0.0, through="source"):
    """With probability `leak` a label follows a feature; otherwise it is random."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(recordings), rng.integers(1, 6, recordings))

    def per_recording(values):
        return values[groups]

    source = per_recording(rng.integers(0, 4, recordings))
    numbers = {
        name: (
            per_recording(rng.normal(size=recordings)) + rng.normal(0, 0.2, len(groups))
        ).tolist()
        for name in ("duration", "file size", "brightness", "red", "blue", "contrast", "motion")
    }
    categories = {
        "source": source.tolist(),
        "licence": (source // 2).tolist(),
        "resolution": per_recording(rng.integers(0, 3, recordings)).tolist(),
        "frame rate": per_recording(rng.integers(0, 3, recordings)).tolist(),
    }
    luck, follows = rng.random((2, len(groups)))
    if by_recording:
        luck, follows = per_recording(rng.random(recordings)), per_recording(rng.random(recordings))
    tell = source % 2 == 0 if through == "source" else np.array(numbers[through]) > 0
    labels = np.where(follows < leak, tell, luck < (0.5 if leak else rng.uniform(0.3, 0.7)))
    return judge("task", labels.tolist(), groups.tolist(), categories, numbers).level == "warn"
