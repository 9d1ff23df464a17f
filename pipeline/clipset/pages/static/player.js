// The video and its stills. The browser's own controls would take the keyboard, so these are ours.
import { byId, element } from "./dom.js";

const SPEEDS = [1, 0.5, 0.25];
const INTO_FRAME = 0.001;
const views = new Map();
let shown = null;
let speed = 1;
let loop = true;

const loaded = (medium, event) => new Promise((resolve, reject) => {
  medium.addEventListener(event, resolve);
  medium.addEventListener("error", reject);
});

async function load(clip) {
  const source = (name) => `/media/${clip.id}/${name}`;
  const stills = clip.stills.map((name, n) => element("img", { src: source(name), alt: `Frame ${n + 1}` }));
  const video = clip.video && element("video", { src: source(clip.video), muted: true, playsInline: true, preload: "auto" });
  // Phones load no more than a video's header until it plays.
  const media = Promise.all([video && loaded(video, "loadedmetadata"), ...stills.map((still) => loaded(still, "load"))]);
  const [details] = await Promise.all([fetch(`/api/clips/${clip.id}`).then((reply) => reply.json()), media]);
  const view = { video, stills, ...details };
  stills.forEach((still, n) => (still.onclick = () => jumpTo(view, n)));
  if (video) Object.assign(video, { onclick: togglePlay, onplay: update, onpause: update, onseeked: update });
  return view;
}

// Null if any of the clip's media is missing.
export function preload(clip) {
  if (!views.has(clip)) views.set(clip, load(clip).catch(() => (views.delete(clip), null)));
  return views.get(clip);
}

export function keepOnly(clips) {
  for (const clip of views.keys()) if (!clips.includes(clip)) views.delete(clip);
}

export function display(view) {
  if (view === shown) return;
  shown?.video?.pause();
  shown = view;
  byId("screen").replaceChildren(...(view ? [view.video || view.stills[0].cloneNode()] : []));
  byId("stills").replaceChildren(element("div", { className: "sheet" }, ...(view?.stills ?? [])));
  byId("player").hidden = !view?.video;
  scrollTo(0, 0);
  if (view?.video) {
    byId("seek").max = view.times.frames.length - 2;
    Object.assign(view.video, { loop, playbackRate: speed, currentTime: 0 });
    // A play() that is cut short by the next clip is no fault.
    view.video.play().catch(() => {});
  }
}

const frameNow = () => Math.max(0, shown.times.frames.slice(0, -1).findLastIndex((time) => time <= shown.video.currentTime + INTO_FRAME / 2));

// When the frame on screen begins, or with `ending` when it ends.
export const now = (ending) => (shown?.video ? shown.times.frames[frameNow() + Number(ending)] : shown?.stillTime ?? 0);

function seek(frame) {
  if (!shown?.video) return;
  shown.video.pause();
  const times = shown.times.frames;
  shown.video.currentTime = times[Math.min(Math.max(frame, 0), times.length - 2)] + INTO_FRAME;
  update();
}

function jumpTo(view, still) {
  document.body.classList.remove("enlarged");
  view.stillTime = view.times.stills[still] ?? 0;
  if (view.video) seek(view.times.frames.findLastIndex((time) => time <= view.stillTime + INTO_FRAME));
  else byId("screen").replaceChildren(view.stills[still].cloneNode());
}

function togglePlay() {
  if (shown?.video?.paused) shown.video.play().catch(() => {});
  else shown?.video?.pause();
}

function update() {
  if (!shown?.video) return;
  const frame = frameNow();
  byId("seek").value = frame;
  byId("time").value = `${now(false).toFixed(2)} / ${shown.times.frames.at(-1).toFixed(2)} s`;
  byId("play").lastChild.textContent = shown.video.paused ? "Play" : "Pause";
}

function follow() {
  if (shown?.video && !shown.video.paused) update();
  requestAnimationFrame(follow);
}

byId("play").onclick = togglePlay;
byId("earlier").onclick = () => shown?.video && seek(frameNow() - 1);
byId("later").onclick = () => shown?.video && seek(frameNow() + 1);
byId("seek").oninput = (event) => seek(Number(event.target.value));
byId("speed").onclick = () => {
  speed = SPEEDS[(SPEEDS.indexOf(speed) + 1) % SPEEDS.length];
  byId("speed").lastChild.textContent = `${speed}×`;
  if (shown?.video) shown.video.playbackRate = speed;
};
byId("loop").onclick = () => {
  byId("loop").ariaPressed = String((loop = !loop));
  if (shown?.video) shown.video.loop = loop;
};
follow();
