"""The clips that an author or a drafting model goes through."""

from clipset.building.footage import Library
from clipset.records import Clip, Span


def clips_in(library: Library) -> list[Clip]:
    """The found spans, the sources' windows, and the clips that tasks or questions use.

    If only written.csv names any clips, every whole video is given too, so the first question
    does not hide the other videos. Excluded clips are left out. The order is by video and time.
    """
    planner, dataset = library.planner, library.workspace.dataset
    spans = {reel.video.key: set[Span]() for reel in library.reels}
    for clip in library.chosen_clips():
        spans[clip.video_key].add(clip.span)
    if not (any(spans.values()) or dataset.tasks or planner.questions.rows):
        spans = {reel.video.key: {Span(0, len(reel.timeline))} for reel in library.reels}
    for clip in planner.clips:
        # A single frame of a video is only there to be pointed at.
        if clip.end_frame - clip.start_frame > 1 or len(planner.timelines[clip.video_key]) == 1:
            spans[clip.video_key].add(clip.span)
    clips = [
        library.clip(reel, span)
        for reel in sorted(library.reels, key=lambda reel: reel.video.key)
        for span in sorted(spans[reel.video.key])
    ]
    return [clip for clip in clips if not planner.excluding_ids(clip)]
