"""Choosing the clips whose pictures are shown in the ablation `other_clip`."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

from clipset.release.manifest import ManifestRow


class Swaps:
    """Finds, for a clip, a clip of another group that fits the same prompt.

    The choice depends only on the clip and its split, so every model is shown the same pictures.
    """

    def __init__(self, rows: Iterable[ManifestRow]) -> None:
        alike: dict[object, dict[str, list[ManifestRow]]] = defaultdict(lambda: defaultdict(list))
        for row in sorted(rows, key=lambda row: row.clip_id):
            alike[_kind(row)][_group(row)].append(row)
        self._groups = {kind: list(groups.values()) for kind, groups in alike.items()}

    def for_clips(self, rows: Sequence[ManifestRow]) -> list[ManifestRow]:
        """A replacement for each of a question's clips. Empty if one of them has none."""
        own_groups, chosen = set(map(_group, rows)), []
        for row in rows:
            groups, rng = self._groups[_kind(row)], random.Random(row.clip_id)
            drawn = rng.sample(groups, min(len(groups), len(own_groups) + 1))
            others = [clips for clips in drawn if _group(clips[0]) not in own_groups]
            if not others:
                return []
            chosen.append(rng.choice(others[0]))
        return chosen


def _kind(row: ManifestRow) -> object:
    return row.split, row.is_one_picture, len(row.frames or ())


def _group(row: ManifestRow) -> str:
    return str(row.group or row.clip_id)
