// Playing the clips on screen. The browser's own controls would take the keyboard, so these are ours.
// A view is a clip's loaded media with its `times`. All views play together; the chosen one is stepped.
import { panesFor } from "./clips.js";
import { byId, element } from "./dom.js";

const SPEEDS = [1, 0.5, 0.25];
const INTO_FRAME = 0.001;
let shown = [];
let panes = [];
let chosen = null;
let speed = 1;
let loop = true;

const videos = () => shown.map((view) => view.video).filter(Boolean);
const moving = () => shown.filter((view) => view.video || view.stills.length > 1);
// A play() that is cut short by the next clip is no fault.
const play = () => videos().forEach((video) => video.play().catch(() => {}));
export const pause = () => videos().forEach((video) => video.pause());

// Returns the overlay of the last view, if it is a frame to draw on.
export function display(views, hasFrame) {
  const isSame = views.length === shown.length && views.every((view, n) => view === shown[n]);
  if (isSame && !hasFrame && !panes.at(-1)?.overlay) return null;
  pause();
  shown = views;
  panes = panesFor(views, hasFrame);
  byId("screen").replaceChildren(...panes.map(({ pane }) => pane));
  views.forEach((view, n) => {
    view.stillTime = 0;
    view.stills.forEach((still, number) => (still.onclick = () => jumpTo(view, number)));
    panes[n].pane.onclick = () => (view === chosen ? view.video && togglePlay() : moving().includes(view) && choose(view));
  });
  for (const video of videos()) {
    Object.assign(video, { loop, playbackRate: speed, currentTime: 0, onplay: update, onpause: update, onseeked: update });
  }
  byId("switch").hidden = moving().length < 2;
  choose(moving()[0] ?? (views.length === 1 && !hasFrame ? views[0] : null));
  scrollTo(0, 0);
  play();
  return panes.at(-1)?.overlay;
}

export function choose(view) {
  chosen = view;
  panes.forEach(({ pane }, n) => (pane.ariaCurrent = String(shown[n] === view && moving().length > 1)));
  byId("stills").replaceChildren(element("div", { className: "sheet" }, ...(view?.stills ?? [])));
  byId("player").hidden = !view?.video;
  if (view?.video) byId("seek").max = view.times.frames.length - 2;
  update();
}

const frameOf = (view) => Math.max(0, view.times.frames.slice(0, -1).findLastIndex((time) => time <= view.video.currentTime + INTO_FRAME / 2));
const timeOf = (view, ending) => (view?.video ? view.times.frames[frameOf(view) + Number(ending)] : view?.stillTime ?? 0);

// When the frame on screen begins, or with `ending` when it ends. An answer's seconds are the first clip's.
export const now = (ending) => timeOf(shown[0], ending);

export function seek(frame) {
  if (!chosen?.video) return;
  pause();
  const times = chosen.times.frames;
  chosen.video.currentTime = times[Math.min(Math.max(frame, 0), times.length - 2)] + INTO_FRAME;
  update();
}

function jumpTo(view, still) {
  document.body.classList.remove("enlarged");
  view.stillTime = view.times.stills[still] ?? 0;
  if (view.video) seek(view.times.frames.findLastIndex((time) => time <= view.stillTime + INTO_FRAME));
  else panes[shown.indexOf(view)].medium.src = view.stills[still].src;
}

const togglePlay = () => (chosen?.video?.paused ? play() : pause());

function update() {
  if (!chosen?.video) return;
  const name = shown.length > 1 ? `Clip ${shown.indexOf(chosen) + 1}: ` : "";
  byId("seek").value = frameOf(chosen);
  byId("time").value = `${name}${timeOf(chosen, false).toFixed(2)} / ${chosen.times.frames.at(-1).toFixed(2)} s`;
  byId("play").lastChild.textContent = chosen.video.paused ? "Play" : "Pause";
}

function follow() {
  if (chosen?.video && !chosen.video.paused) update();
  requestAnimationFrame(follow);
}

byId("play").onclick = togglePlay;
byId("earlier").onclick = () => chosen?.video && seek(frameOf(chosen) - 1);
byId("later").onclick = () => chosen?.video && seek(frameOf(chosen) + 1);
byId("seek").oninput = (event) => seek(Number(event.target.value));
byId("switch").onclick = () => choose(moving()[(moving().indexOf(chosen) + 1) % moving().length]);
byId("speed").onclick = () => {
  speed = SPEEDS[(SPEEDS.indexOf(speed) + 1) % SPEEDS.length];
  byId("speed").lastChild.textContent = `${speed}×`;
  for (const video of videos()) video.playbackRate = speed;
};
byId("loop").onclick = () => {
  byId("loop").ariaPressed = String((loop = !loop));
  for (const video of videos()) video.loop = loop;
};
follow();
