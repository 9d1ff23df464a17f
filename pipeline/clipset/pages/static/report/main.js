// Draws what the address asks for, and answers the keys.
import { byId, element } from "../dom.js";
import { go, state } from "./address.js";
import { PAGE, figure, questionRow } from "./cards.js";
import { clipOf, clips, findingOf, left } from "./data.js";
import { detail } from "./detail.js";
import { evidence } from "./evidence.js";
import { NO_FILTERS, setUpFilters, showFilters } from "./filters.js";
import { indexWhenIdle, matches, namedBy } from "./matching.js";
import { checkMedia } from "./media.js";
import { attachPlayer } from "./playing.js";

const LEFT_OUT_AT_ONCE = 100;
let found = null;
let drawn = null;
const viewIn = (now) => (now.get("view") === "questions" ? "questions" : "clips");

function step(by) {
  const now = state();
  const byQuestion = viewIn(now) === "questions";
  const next = found.listed[found.listed.findIndex(({ id }) => id === now.get(byQuestion ? "question" : "clip")) + by];
  if (next) go(byQuestion ? { clip: next.clips[0].id, question: next.id } : { clip: next.id, question: "" });
}

function renderList(now) {
  const view = viewIn(now);
  found = matches(showFilters(now), view);
  const first = Math.max(0, Number(now.get("from")) || 0);
  const page = found.listed.slice(first, first + PAGE);
  for (const tab of document.querySelectorAll("[data-view]")) {
    tab.ariaPressed = tab.dataset.view === view;
    tab.lastChild.textContent = found.counts[tab.dataset.view].toLocaleString("en");
  }
  byId("evidence").replaceChildren(...evidence(findingOf.get(now.get("finding"))?.evidence));
  byId("gallery").replaceChildren(...(view === "clips" ? page.map((clip) => figure(clip, found.questionsOn(clip))) : []));
  byId("questions").replaceChildren(...(view === "questions" ? page.map(questionRow) : []));
  byId("shown").textContent = page.length ? `${first + 1} to ${first + page.length} of ${found.listed.length}` : `No ${view.slice(0, -1)} matches`;
  Object.assign(byId("previous"), { disabled: first === 0, onclick: () => turnTo({ from: first - PAGE }) });
  Object.assign(byId("next"), { disabled: first + PAGE >= found.listed.length, onclick: () => turnTo({ from: first + PAGE }) });
}

function renderDetail(clip, questionId) {
  const named = clip?.questions.filter(({ id }) => id === questionId);
  byId("detail").replaceChildren(...(clip ? detail(clip, named.length ? named : found.questionsOn(clip), step) : []));
  if (clip && !byId("detail").open) byId("detail").showModal();
  if (!clip) byId("detail").close();
  attachPlayer(byId("detail").querySelector("video"));
}

async function render() {
  if (state().has("clip") || findingOf.get(state().get("finding"))?.evidence?.place || !clips[0]?.picture) await checkMedia();
  const now = state();
  const [clip, questionId] = [clipOf.get(now.get("clip")), now.get("question")];
  now.delete("clip");
  now.delete("question");
  // Opening a clip leaves the list, and the focus in it, as they are.
  if (drawn !== (drawn = String(now))) renderList(now);
  renderDetail(clip, questionId);
}

function turnTo(changes) {
  go(changes);
  byId("lists").scrollIntoView();
}

function showLeftOut() {
  const rows = left.slice(byId("left").rows.length).slice(0, LEFT_OUT_AT_ONCE).map(([what, why, id]) =>
    element("tr", {}, element("td", {}, id ? element("a", { href: `#clip=${id}` }, what) : what), element("td", {}, why.replaceAll("`", ""))));
  byId("left").append(...(left.length ? rows : [element("tr", {}, element("td", {}, "Nothing."))]));
  byId("more").hidden = byId("left").rows.length >= left.length;
}

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select, video") || event.ctrlKey || event.metaKey || event.altKey) return;
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (by && byId("detail").open) step(by);
  else if (by) {
    const cards = [...byId("gallery").children, ...byId("questions").children];
    cards[cards.includes(event.target) ? cards.indexOf(event.target) + by : 0]?.focus();
  } else if (event.key === "/" && !byId("detail").open) {
    event.preventDefault();
    byId("search").focus();
  }
});
addEventListener("hashchange", render);
byId("detail").onclose = () => !byId("detail").open && state().has("clip") && go({ clip: "", question: "" });
byId("more").onclick = showLeftOut;
for (const button of document.querySelectorAll("[data-view], [data-finding], [data-review]")) {
  const { view, finding, review } = button.dataset;
  button.onclick = view
    ? () => go({ view: view === "clips" ? "" : view, from: "" })
    : () => turnTo({ ...NO_FILTERS, finding, review, view: review || namedBy(findingOf.get(finding)).length ? "questions" : "" });
}
setUpFilters();
showLeftOut();
render().then(() => indexWhenIdle());
