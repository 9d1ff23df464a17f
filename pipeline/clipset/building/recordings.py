"""Which clips show the same footage, whichever source, camera or file name brought it.

That decides their groups and their splits, and how far an exclusion reaches.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from clipset.base import files
from clipset.base.text import fold
from clipset.media.timeline import Timeline
from clipset.project import Workspace
from clipset.questions.resolve import Annotation
from clipset.records import SPLITS, Clip, Video

Link = tuple[str, str]
"""The ids of two clips that belong in one group."""


class Stretch(NamedTuple):
    """A part of some footage. Two stretches with one key are measured in the same unit."""

    key: Hashable
    start: float = -math.inf
    end: float = math.inf

    def overlaps(self, other: "Stretch") -> bool:
        return self.start < other.end and other.start < self.end


class Recordings:
    def __init__(
        self,
        workspace: Workspace,
        videos: Iterable[Video],
        contents: Mapping[tuple[str, str], str],
        timelines: Mapping[tuple[str, str], Timeline],
    ) -> None:
        """`contents` has the checksum of each video's file, where it is known."""
        self._timelines = timelines
        self._workspace, self._dataset = workspace, workspace.dataset
        self._videos, self._contents = {video.key: video for video in videos}, contents
        self._homes = {
            name: getattr(source, "repo", None)
            or (workspace.project.resolve(source.folder).resolve() if source.folder else name)
            for name, source in self._dataset.sources.items()
        }

    def keys(self, video: Video, offset: int) -> list[Hashable]:
        """Two videos are one recording if they share a key. `offset` is as a clip has it."""
        content = self._contents.get(video.key)
        return [
            (self._homes[video.source], video.recording),
            *([(content, offset)] * bool(content)),
        ]

    def stretches(self, clip: Clip, *, on_any_camera: bool) -> Iterator[Stretch]:
        """Where a clip lies: in seconds of its recording, and in frames of its file."""
        video = self._videos[clip.video_key]
        name = video.recording if on_any_camera else video.name
        # Two cameras round a moment differently, and clips that only touch share none.
        yield Stretch((self._homes[clip.source], name), clip.start_sec, clip.end_sec - 1e-6)
        if content := self._contents.get(video.key):
            yield Stretch(content, *clip.file_span)

    def whole(self, video: Video, *, on_any_camera: bool) -> Iterator[Stretch]:
        """The stretches of all of a video, which need not have been read."""
        yield Stretch((self._homes[video.source], video.recording if on_any_camera else video.name))
        if (content := self._contents.get(video.key)) and (episode := video.episode):
            first = round(episode.from_seconds * episode.fps)
            yield Stretch(content, first, first + episode.length)
        elif content:
            yield Stretch(content)

    def showing(self, stretches: Iterable[Stretch], clips: Iterable[Clip]) -> list[Clip]:
        """The clips that have a frame in one of the stretches."""
        by_key = defaultdict(list)
        for stretch in stretches:
            by_key[stretch.key].append(stretch)
        return [
            clip
            for clip in clips
            if any(
                own.overlaps(other)
                for on_any_camera in (False, True)
                for own in self.stretches(clip, on_any_camera=on_any_camera)
                for other in by_key.get(own.key, ())
            )
        ]

    def place(
        self,
        clips: Sequence[Clip],
        annotations: Mapping[str, Annotation],
        links: Iterable[Link],
        followers: set[str],
    ) -> None:
        """Give each clip's annotation its group and its split.

        Linked clips are dealt together. The `followers` take the split of their group, unless
        their own is stated.
        """
        ids = self._workspace.project.ids
        named = {clip.clip_id: annotations[clip.clip_id].cells.get("group") for clip in clips}
        own = {
            clip.clip_id: ids.named("group", name) if (name := named[clip.clip_id]) else clip.group
            for clip in clips
        }
        group_of = joined_groups(own, (*self._links(clips, named), *read_copies(self._workspace)))
        dealt_with, members = joined_groups(group_of, links), defaultdict(list)
        for clip in clips:
            members[dealt_with[clip.clip_id]].append(clip)
        for alike in members.values():
            for clip, split in zip(alike, self._splits(alike, annotations, followers), strict=True):
                annotation = annotations[clip.clip_id]
                annotation.group, annotation.split = group_of[clip.clip_id], split

    def _links(self, clips: Sequence[Clip], named: Mapping[str, str | None]) -> Iterator[Link]:
        """A recording is one group. Named groups may divide it, but not within one moment."""
        of_recording, of_key = defaultdict(list), defaultdict(list)
        for clip in clips:
            for key in self.keys(self._videos[clip.video_key], clip.file_offset):
                of_recording[key].append(clip.clip_id)
            for stretch in self.stretches(clip, on_any_camera=True):
                of_key[stretch.key].append((stretch.start, stretch.end, clip.clip_id))
        for alike in of_recording.values():
            if not all(named[clip_id] for clip_id in alike):
                yield from ((alike[0], other) for other in alike[1:])
        for spans in of_key.values():
            reach, reaching = -math.inf, ""
            for start, end, clip_id in sorted(spans):
                if start < reach:
                    yield reaching, clip_id
                reach, reaching = max((reach, reaching), (end, clip_id))

    def _splits(
        self, group: list[Clip], annotations: Mapping[str, Annotation], followers: set[str]
    ) -> list[str]:
        sources = self._dataset.sources
        stated = [
            annotations[c.clip_id].cells.get("split") or sources[c.source].split for c in group
        ]
        asked = [split or self._dataset.split for split in stated]
        fixed = [split for split in stated if isinstance(split, str)]
        dealt = [
            (c, shares)
            for c, shares in zip(group, asked, strict=True)
            if not isinstance(shares, str)
        ]
        if fixed or not dealt:
            common = min(fixed or map(str, asked))
        else:
            leader, shares = min(dealt, key=lambda pair: self._precedence(pair[0], annotations))
            luck = self._workspace.project.ids.luck(self._precedence(leader, annotations)[-1])
            bounds = accumulate(shares.get(split, 0) for split in SPLITS)
            common = next(
                (s for s, up_to in zip(SPLITS, bounds, strict=True) if luck < up_to), min(shares)
            )
        return [
            split if isinstance(split, str) and (own or clip.clip_id not in followers) else common
            for clip, own, split in zip(group, stated, asked, strict=True)
        ]

    def _precedence(
        self, clip: Clip, annotations: Mapping[str, Annotation]
    ) -> tuple[int, float, str]:
        """Orders the names by which a group could be dealt, so that new footage does not lead.

        Another camera has its episode's name, a copy has its checksum, and a part is shorter.
        """
        video, annotation = self._videos[clip.video_key], annotations[clip.clip_id]
        if name := annotation.cells.get("group"):
            return 0, 0, fold(name)
        content = None if video.origin.generated else self._contents.get(video.key)
        if video.recording != video.name or not content:
            return 1, 0, video.recording
        return 2, -float(self._timelines[video.key].duration), content


def joined_groups(group_of: Mapping[str, str], links: Iterable[Link]) -> Mapping[str, str]:
    """Each clip's group, after linked clips have joined theirs. The lowest id names the whole."""
    linked_groups = ((group_of.get(clip), group_of.get(partner)) for clip, partner in links)
    joins = {groups for groups in linked_groups if all(groups) and groups[0] != groups[1]}
    if not joins:
        return group_of
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet(group_of.values())
    for join in joins:
        groups.merge(*join)
    lowest = {group: min(members) for members in groups.subsets() for group in members}
    return {clip_id: lowest[group] for clip_id, group in group_of.items()}


def read_copies(workspace: Workspace) -> list[Link]:
    """The clips that the last audit knew for copies by their pictures."""
    return [tuple(pair) for pair in files.read_cached_json(workspace.copies).get("pairs", ())]
