// The clips on screen, on the grading and writing pages. A view is a clip's loaded media with its `times`.
import { panesFor } from "./clips.js";
import { byId, element } from "./dom.js";
import { createPlaybar } from "./playbar.js";

let shown = [];
let panes = [];
let chosen = null;

const bar = createPlaybar(byId("player"), () => shown, () => chosen);
const moving = () => shown.filter((view) => view.video || view.stills.length > 1);
export const { pause, seek, loopOver } = bar;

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
    panes[n].pane.onclick = () => (view === chosen ? view.video && bar.toggle() : moving().includes(view) && choose(view));
  });
  byId("switch").hidden = moving().length < 2;
  choose(moving()[0] ?? (views.length === 1 && !hasFrame ? views[0] : null));
  scrollTo(0, 0);
  bar.start();
  return panes.at(-1)?.overlay;
}

export function choose(view) {
  chosen = view;
  panes.forEach(({ pane }, n) => (pane.ariaCurrent = String(shown[n] === view && moving().length > 1)));
  byId("stills").replaceChildren(element("div", { className: "sheet" }, ...(view?.stills ?? [])));
  byId("player").hidden = !view?.video;
  bar.update();
}

// When the frame on screen begins, or with `ending` when it ends. An answer's seconds are the first clip's.
export function now(ending) {
  const [view] = shown;
  return view?.video ? view.times.frames[bar.frameOf(view) + Number(ending)] : view?.stillTime ?? 0;
}

function jumpTo(view, still) {
  document.body.classList.remove("enlarged");
  view.stillTime = view.times.stills[still] ?? 0;
  if (view.video) bar.seekSecond(view.stillTime);
  else panes[shown.indexOf(view)].medium.src = view.stills[still].src;
}

byId("switch").onclick = () => choose(moving()[(moving().indexOf(chosen) + 1) % moving().length]);
