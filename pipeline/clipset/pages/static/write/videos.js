// The source videos, and the arithmetic of their frames. A clip's `end` is one past its last frame.
import { ask, session } from "./server.js";

// More than the rounding of a time, and less than any frame.
export const INTO_FRAME = 0.001;
const names = new Map(session.videos.map(({ id, name }) => [id, name]));
const loaded = new Map();

export const nameOf = (id) => names.get(id) ?? "a missing video";
export const thumbnail = (id, frame) => `/media/videos/${id}/thumbs/${frame}.jpg`;
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// Load a video before a clip of it goes into the work. Everything else can then use `videoOf`.
export async function loadVideo(id) {
  if (!loaded.has(id)) loaded.set(id, { id, ...(await ask(`videos/${id}`)) });
  return loaded.get(id);
}

export const videoOf = (clip) => loaded.get(clip.video);
export const lastFrame = ({ start, end }) => Math.max(start, end - 1);

// `times` holds when each frame appears, and then when the last one ends.
export const frameAt = (times, time) => clamp(times.findLastIndex((start) => start <= time + INTO_FRAME), 0, times.length - 2);

// When the clip begins and ends, in the video's seconds.
export const boundsOf = (clip) => [clip.start, lastFrame(clip) + 1].map((frame) => videoOf(clip).times[frame]);

// When a frame of the video appears in the clip, and when it ends.
export function timesInClip(clip, frame) {
  const [start, end] = boundsOf(clip);
  const [from, to] = videoOf(clip).times.slice(frame, frame + 2);
  return clip.edit === "reverse" ? [end - to, end - from] : [from - start, to - start];
}

// The frame of the video that is on screen at a time of the clip.
export function frameInVideo(clip, time) {
  const [start, end] = boundsOf(clip);
  const inVideo = clip.edit === "reverse" ? end - time - 2 * INTO_FRAME : start + time;
  return clamp(frameAt(videoOf(clip).times, inVideo), clip.start, lastFrame(clip));
}

export function describe(clip) {
  const [start, end] = boundsOf(clip);
  return clip.start === clip.end ? `frame ${clip.start}` : `${(end - start).toFixed(2)} s long, frames ${clip.start} to ${lastFrame(clip)}`;
}
