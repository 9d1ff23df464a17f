// Two tracks: the video with the clip marked on it, and the clip with the frames that a model gets.
import { byId, element } from "../dom.js";
import { drawTime } from "./footage.js";
import { preview } from "./prompt.js";
import { session } from "./server.js";
import { currentFrame, goTo, isPlaying, showClips, showFootage, stage } from "./stage.js";
import { boundsOf, clamp, frameAt, frameInVideo, INTO_FRAME, lastFrame, thumbnail, timesInClip, videoOf } from "./videos.js";
import { activeClip, isAboutTime, onChange, shownQuestion, trimClip, work } from "./work.js";

const THUMBNAILS = 10;
const ZOOMED_SECONDS = 20;
let zoom = null;
let stripKey = null;
let drawn = {};

const stripRange = () => zoom?.range ?? [videoOf(activeClip()).times[0], videoOf(activeClip()).times.at(-1)];
const clipRange = () => [0, boundsOf(activeClip())[1] - boundsOf(activeClip())[0]];
const samples = () => preview?.samples[work.active] ?? [];

function place(mark, [least, most], from, to = from) {
  const percent = (seconds) => `${(100 * seconds) / (most - least)}%`;
  Object.assign(mark.style, { left: percent(from - least), width: percent(to - from) });
  return mark;
}

function drawStrip() {
  const video = videoOf(activeClip());
  if (zoom?.video !== video) zoom = null;
  const [least, most] = stripRange();
  place(byId("marked"), stripRange(), ...boundsOf(activeClip()));
  byId("zoom").ariaPressed = String(Boolean(zoom));
  if (stripKey === `${video.id} ${least} ${most}`) return;
  stripKey = `${video.id} ${least} ${most}`;
  const frames = Array.from({ length: THUMBNAILS }, (_, n) => frameAt(video.times, least + ((n + 0.5) * (most - least)) / THUMBNAILS));
  byId("thumbs").replaceChildren(...frames.map((frame) => element("img", { src: thumbnail(video.id, frame), alt: "", fetchPriority: "low" })));
  const found = session.found.filter((clip) => clip.video === video.id);
  byId("found-spans").replaceChildren(...found.map((clip) => place(element("i", {}), stripRange(), ...boundsOf(clip))));
}

// The stretches of the first clip that the answer names.
function answerSpans() {
  const question = shownQuestion();
  if (work.active > 0 || !isAboutTime(question)) return [];
  const times = (question.answer.match(/-?\d*\.?\d+/g) ?? []).map(Number);
  const tolerance = Number(question.tolerance) || 0;
  if (question.answer_type === "moment") return times.map((time) => [time - tolerance, time + tolerance]);
  return times.flatMap((time, n) => (n % 2 ? [[times[n - 1], time - 2 * INTO_FRAME]] : []));
}

function drawSamples() {
  const [clip, range] = [activeClip(), clipRange()];
  const ticks = samples().map(({ frame }) => timesInClip(clip, frame));
  // A moment without a tolerance of its own has no width, and the server judges it.
  const isMissed = ([from, to]) => from < to && ticks.length > 0 && !ticks.some(([start, end]) => start <= to + INTO_FRAME && end > from + INTO_FRAME);
  const spans = answerSpans();
  byId("ticks").replaceChildren(...ticks.map((tick) => place(element("i", {}), range, ...tick)));
  byId("answer-spans").replaceChildren(...spans.map((span) => place(element("i", { className: isMissed(span) ? "missed" : "" }), range, ...span)));
  const gap = Math.max(...[[0, 0], ...ticks].map(([, end], n) => (ticks[n]?.[0] ?? range[1]) - end));
  const missed = spans.some(isMissed);
  const count = `A model gets the ${ticks.length === 1 ? "frame" : `${ticks.length} frames`} marked in green.`;
  byId("gaps").classList.toggle("missed", missed);
  byId("gaps").textContent = missed ? "The answer falls between the frames that a model gets. Shorten the clip, or move its ends."
    : !ticks.length ? ""
    : gap > INTO_FRAME ? `${count} It can miss anything that lasts ${gap.toFixed(2)} s or less.` : count;
}

function drawHeads(frame) {
  const clip = activeClip();
  const isInside = frame >= clip.start && frame <= lastFrame(clip);
  const isSeen = samples().some((sample) => sample.frame === frame);
  place(byId("strip-head"), stripRange(), videoOf(clip).times[frame]);
  place(byId("clip-head"), clipRange(), timesInClip(clip, frame)[0]).hidden = !isInside;
  byId("sampled").classList.toggle("seen", isSeen);
  byId("sampled").value = !isInside ? "Outside the clip" : !samples().length || isPlaying() ? "" : isSeen ? "A model gets this frame" : "Not shown to a model";
  if (stage.isFootage) drawTime(isInside ? timesInClip(clip, frame)[0] : null);
}

function follow() {
  requestAnimationFrame(follow);
  if (!work.question) return;
  const [frame, playing] = [currentFrame(), isPlaying()];
  if (preview !== drawn.preview) drawSamples();
  if (preview !== drawn.preview || frame !== drawn.frame || playing !== drawn.playing) drawHeads(frame);
  drawn = { preview, frame, playing };
}

function scrubs(track, range, visit) {
  track.onpointerdown = (down) => {
    track.setPointerCapture(down.pointerId);
    track.onpointermove = ({ clientX }) => {
      const [{ left, width }, [least, most]] = [track.getBoundingClientRect(), range()];
      visit(least + clamp((clientX - left) / width, 0, 1) * (most - least));
    };
    track.onpointermove(down);
  };
  track.onlostpointercapture = () => (track.onpointermove = null);
}

scrubs(byId("strip"), stripRange, (time) => showFootage(frameAt(videoOf(activeClip()).times, time)));
scrubs(byId("samples"), clipRange, (time) => goTo(frameInVideo(activeClip(), time)));

// A mark beyond the clip's other end takes that end along.
byId("mark-start").onclick = () => {
  const [frame, clip] = [currentFrame(), activeClip()];
  showFootage(frame);
  trimClip(frame, frame < clip.end ? clip.end : Math.min(frame + clip.end - clip.start, videoOf(clip).frames));
};
byId("mark-end").onclick = () => {
  const [frame, clip] = [currentFrame(), activeClip()];
  const start = frame >= clip.start ? clip.start : Math.max(frame - (lastFrame(clip) - clip.start), 0);
  trimClip(start, frame === start ? frame : frame + 1);
  showClips();
};
byId("zoom").onclick = () => {
  const video = videoOf(activeClip());
  const [first, last] = [video.times[0], video.times.at(-1)];
  const seconds = Math.min(ZOOMED_SECONDS, (last - first) / 3);
  const least = clamp(video.times[currentFrame()] - seconds / 2, first, last - seconds);
  zoom = zoom ? null : { video, range: [least, least + seconds] };
  redraw();
};
byId("next-sample").onclick = () => {
  const timeOf = (frame) => timesInClip(activeClip(), frame)[0];
  const next = samples().find(({ frame }) => timeOf(frame) > timeOf(currentFrame())) ?? samples()[0];
  if (next) goTo(next.frame);
};

function redraw() {
  byId("mark-start").disabled = byId("mark-end").disabled = work.isLocked;
  drawStrip();
  drawSamples();
  drawHeads(currentFrame());
}

onChange(redraw);
follow();
