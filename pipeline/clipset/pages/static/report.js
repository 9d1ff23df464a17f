import { byId, element } from "./dom.js";
import { drawShapes, overlayFor, shapesIn } from "./shapes.js";

const PAGE = 48;
const LEFT_OUT_AT_ONCE = 100;
const FILTERS = ["label", "source", "finding", "replies", "sort", "search"];
const CANNOT_PLAY = "The video and the full-size frames cannot be shown. They belong in the media folder beside the original of this page. After dvc pull, run clipset build to unpack them.";
const { clips, models, tasks, left, findings, colours, marker } = JSON.parse(byId("data").textContent);
// The media folder may still hold an earlier build's clips, such as those from before blurring.
let mediaIsCurrent = null;
const checkMedia = () => element("img", { src: `media/${marker}` }).decode().then(() => true, () => false);
const clipOf = new Map(clips.map((clip) => [clip.id, clip]));
let matching = [];
let drawn = null;

// The address holds the filters, the page and the open clip, so that a view can be linked to.
const state = () => new URLSearchParams(location.hash.slice(1));

function go(changes) {
  const wanted = Object.entries({ ...Object.fromEntries(state()), ...changes }).filter(([, value]) => value);
  history["search" in changes ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(wanted)}`);
  render();
}

const repliesTo = (clip) => (clip.questions ?? []).map((question) => question.replies ?? []);
const difficulty = (clip) => repliesTo(clip).flat().reduce((sum, [, , , right], _, all) => sum + !right / all.length, 0);
const textOf = (question) => question.text ?? tasks[question.task];
const colourOf = (label) => `colour${colours[label] ?? 4}`;
const path = (clip, name) => (mediaIsCurrent ? `media/${clip.id}/${name}` : "data:,");
const frameName = (number) => `frame_${String(number).padStart(3, "0")}.jpg`;
const where = (clip) => `${clip.name}, ${clip.span[0].toFixed(2)} to ${clip.span[1].toFixed(2)} s${{ reverse: ", reversed", mirror: ", mirrored" }[clip.edit] ?? ""}`;
const SORTS = {
  file: (a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }) || a.span[0] - b.span[0],
  label: (a, b) => a.labels.join().localeCompare(b.labels.join()),
  length: (a, b) => b.span[1] - b.span[0] - (a.span[1] - a.span[0]),
  difficulty: (a, b) => difficulty(b) - difficulty(a),
};

function repliesMatch(clip, wanted) {
  return repliesTo(clip).some((replies) => wanted === "against"
    ? replies.length > 0 && replies.every(([, , read, right]) => !right && read !== null && read !== "unclear")
    : replies.some(([model, , , right]) => String(model) === wanted && !right));
}

function picture(clip) {
  const image = element("img", { src: clip.picture ? `data:image/jpeg;base64,${clip.picture}` : path(clip, clip.still), alt: clip.id });
  image.onerror = () => image.replaceWith(element("div", { className: "absent" }, "No picture here: the media folder is not beside this page, or holds another build."));
  return image;
}

function figure(clip) {
  const open = () => go({ clip: clip.id });
  const caption = element("figcaption", {},
    element("strong", {}, clip.labels.join(", ")), ` ${clip.source}`,
    element("div", { className: "soft" }, `${clip.id} ${where(clip)}`));
  return element("figure", { tabIndex: 0, onclick: open, onkeyup: (event) => event.key === "Enter" && event.target === keyDownOn && open() }, picture(clip), caption);
}

function featurePlot(values) {
  const labels = [...new Set(values.map(([, label]) => label))].sort().slice(0, 12);
  if (values.some(([, , value]) => typeof value !== "number")) {
    const kinds = [...new Set(values.map(([, , value]) => value))].sort().slice(0, 12);
    const cell = (kind, label) => element("td", {}, values.filter((one) => one[1] === label && one[2] === kind).length);
    return element("table", {},
      element("tr", {}, element("th", {}), ...labels.map((label) => element("th", {}, element("span", { className: `key ${colourOf(label)}` }, label)))),
      ...kinds.map((kind) => element("tr", {}, element("td", {}, kind), ...labels.map((label) => cell(kind, label)))));
  }
  const numbers = values.map(([, , value]) => value);
  const [low, high] = [Math.min(...numbers), Math.max(...numbers)];
  const dot = ([id, label, value], n) => {
    const made = element("a", { className: colourOf(label), title: `${id}: ${value}`, href: `#${state()}&clip=${id}` });
    Object.assign(made.style, { left: `${(100 * (value - low)) / (high - low || 1)}%`, top: `${(n * 7) % 20}px` });
    return made;
  };
  return element("div", { className: "bars" },
    ...labels.flatMap((label) => [label, element("div", { className: "strip" }, ...values.filter((one) => one[1] === label).map(dot))]).map((one) => element("div", {}, one)),
    element("span", {}), element("span", { className: "soft" }, `From ${low} on the left to ${high} on the right. Each dot opens its clip.`));
}

function evidence({ pairs, feature, values, place, add } = {}) {
  const parts = (pairs ?? []).slice(0, PAGE).map((ids) => element("div", { className: "pair" }, ...ids.map((id) => figure(clipOf.get(id)))));
  if (values) parts.push(element("h3", {}, `${feature}, against the label`), featurePlot(values));
  if (place) {
    const numbers = [...values].sort((a, b) => a[2] - b[2]);
    const marked = [numbers[0], numbers.at(-1)].map(([id, label]) => {
      const ring = element("span", {});
      Object.assign(ring.style, { left: `${100 * place[0]}%`, top: `${100 * place[1]}%` });
      return element("div", {}, element("div", { className: "placed" }, element("img", { src: path(clipOf.get(id), frameName(0)), alt: id }), ring), label);
    });
    parts.push(element("h3", {}, "Where in the picture"), element("div", { className: "pair" }, ...marked));
  }
  if (add) {
    const steps = add.map((one) => element("li", {}, `Add ${one.count} labelled ${one.label} from ${one.source}. `, one.command && element("code", {}, one.command)));
    parts.push(element("h3", {}, "The repair"), element("ul", {}, ...steps, element("li", {}, "Or have ", element("code", {}, "clipset repair"), " work out which clips to drop.")));
  }
  return parts;
}

// A file of the clip, or its thumbnail if the media folder cannot give it.
function fileOrThumbnail(clip) {
  const isPlayed = clip.video && mediaIsCurrent;
  const medium = isPlayed
    ? element("video", { src: path(clip, "video.mp4"), controls: true, autoplay: true, muted: true, loop: true, playsInline: true })
    : element("img", { src: path(clip, clip.still), alt: clip.id });
  medium.onerror = () => medium.replaceWith(picture(clip));
  return medium;
}

function lineup(ids) {
  const named = (id, n) => element("div", {},
    element("a", { href: `#${new URLSearchParams({ ...Object.fromEntries(state()), clip: id })}` }, `Clip ${n + 1}`),
    fileOrThumbnail(clipOf.get(id)),
    element("div", { className: "soft" }, where(clipOf.get(id))));
  return element("div", { className: "lineup" }, ...ids.map(named));
}

function markedFrame({ frame, answer, replies = [] }) {
  const clip = clipOf.get(frame);
  const overlay = overlayFor(...clip.size);
  drawShapes(overlay, shapesIn(answer), "truth");
  replies.forEach(([, , read, right], n) => drawShapes(overlay, shapesIn(read), right ? "hit" : "miss", n + 1));
  return element("div", {},
    element("div", { className: "marked" }, fileOrThumbnail(clip), overlay),
    element("p", { className: "soft" }, "The answer is yellow. Each reply has its number: green if it is right, red and dashed if it is wrong."));
}

function questionView(question) {
  const reply = ([model, said, read, right], n) => element("tr", {},
    element("td", {}, question.frame && `${n + 1}. `, models[model]),
    element("td", { className: right ? "right" : "wrong" }, read === null ? "unreadable" : `read as ${read}: ${right ? "right" : "wrong"}`),
    element("td", { className: "soft" }, said));
  return element("div", {},
    element("h3", {}, textOf(question)),
    question.clips && lineup(question.clips),
    question.frame && markedFrame(question),
    question.options && element("ol", { type: "A" }, ...question.options.map((option) => element("li", {}, option))),
    element("p", {}, "Answer: ", element("strong", {}, question.answer), question.tolerance && ` s, within ${question.tolerance} s`, element("span", { className: "soft" }, ` (${question.origin}${question.withheld ? "; withheld from the release" : ""})`)),
    element("table", {}, ...(question.replies ?? []).map(reply)));
}

function step(by) {
  const next = matching[matching.findIndex((clip) => clip.id === state().get("clip")) + by];
  if (next) go({ clip: next.id });
}

function detail(clip) {
  const absent = element("p", { className: "absent", hidden: true }, CANNOT_PLAY);
  const fallback = element("div", { className: "frames", hidden: true }, clip.picture && picture(clip));
  const onerror = (event) => {
    event.target.remove();
    absent.hidden = fallback.hidden = false;
  };
  const names = clip.frames ? Array.from({ length: clip.frames }, (_, n) => frameName(n)) : [clip.still];
  const button = (text, onclick) => element("button", { onclick }, text);
  const why = left.filter(([, , id]) => id === clip.id).map(([what, reason]) => element("p", { className: "wrong" }, `Left out, ${reason}. (${what})`));
  return [
    element("header", {}, element("strong", {}, `${clip.id}: ${clip.labels.join(", ")}`), button("← Previous", () => step(-1)), button("Next →", () => step(1)), button("Close", () => byId("detail").close())),
    absent, fallback,
    clip.video && !clip.questions?.every((question) => question.clips) && element("video", { src: path(clip, "video.mp4"), controls: true, autoplay: true, muted: true, loop: true, playsInline: true, onerror }),
    element("p", { className: "soft" }, `Source ${clip.source}: ${where(clip)}. File: ${clip.file}.`),
    ...why, ...(clip.questions ?? []).map(questionView),
    clip.history && element("div", {}, element("h3", {}, "Label history"), element("ul", {}, ...clip.history.map((line) => element("li", {}, line)))),
    element("div", { className: "frames" }, ...names.map((name) => element("img", { src: path(clip, name), alt: name, onerror }))),
  ].filter(Boolean);
}

function renderGallery(now) {
  const [label, source, finding, replies, sort, search] = FILTERS.map((id) => (byId(id).value = now.get(id) ?? ""));
  const concerned = findings[finding] && new Set(findings[finding].clips);
  const words = search.trim().toLowerCase();
  matching = clips.filter((clip) =>
    (!label || clip.labels.includes(label)) && (!source || clip.source === source) &&
    (!concerned || concerned.has(clip.id)) && (!replies || repliesMatch(clip, replies)) &&
    (!words || [clip.id, clip.name, ...(clip.questions ?? []).map(textOf)].join(" ").toLowerCase().includes(words)));
  if (Object.hasOwn(SORTS, sort)) matching.sort(SORTS[sort]);
  const first = Math.max(0, Number(now.get("from")) || 0);
  const page = matching.slice(first, first + PAGE);
  byId("evidence").replaceChildren(...evidence(findings[finding]?.evidence));
  byId("gallery").replaceChildren(...page.map(figure));
  byId("shown").textContent = page.length ? `${first + 1} to ${first + page.length} of ${matching.length}` : "No clip matches";
  Object.assign(byId("previous"), { disabled: first === 0, onclick: () => turnTo({ from: first - PAGE }) });
  Object.assign(byId("next"), { disabled: first + PAGE >= matching.length, onclick: () => turnTo({ from: first + PAGE }) });
}

async function render() {
  const needsFiles = state().has("clip") || findings[state().get("finding")]?.evidence?.place || !clips[0]?.picture;
  if (needsFiles && mediaIsCurrent === null) mediaIsCurrent = await checkMedia();
  const now = state();
  const clip = clipOf.get(now.get("clip"));
  now.delete("clip");
  // Opening a clip leaves the gallery, and the focus in it, as they are.
  if (drawn !== (drawn = String(now))) renderGallery(now);
  byId("detail").replaceChildren(...(clip ? detail(clip) : []));
  if (clip && !byId("detail").open) byId("detail").showModal();
  if (!clip) byId("detail").close();
}

function turnTo(changes) {
  go(changes);
  byId("clips").scrollIntoView();
}

function showLeftOut() {
  const rows = left.slice(byId("left").rows.length).slice(0, LEFT_OUT_AT_ONCE).map(([what, why, id]) =>
    element("tr", {}, element("td", {}, id ? element("a", { href: `#clip=${id}` }, what) : what), element("td", {}, why.replaceAll("`", ""))));
  byId("left").append(...(left.length ? rows : [element("tr", {}, element("td", {}, "Nothing."))]));
  byId("more").hidden = byId("left").rows.length >= left.length;
}

let keyDownOn = null;
addEventListener("keydown", (event) => {
  keyDownOn = event.target;
  if (event.target.matches("input, select, video") || event.ctrlKey || event.metaKey || event.altKey) return;
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (by && byId("detail").open) step(by);
  else if (by) {
    const figures = [...byId("gallery").children];
    figures[figures.includes(event.target) ? figures.indexOf(event.target) + by : 0]?.focus();
  } else if (event.key === "/" && !byId("detail").open) {
    event.preventDefault();
    byId("search").focus();
  }
});
addEventListener("hashchange", render);
byId("detail").onclose = () => !byId("detail").open && state().has("clip") && go({ clip: "" });
byId("more").onclick = showLeftOut;
for (const [id, values] of Object.entries({ label: clips.flatMap((clip) => clip.labels), source: clips.map((clip) => clip.source) })) {
  for (const value of [...new Set(values)].sort()) byId(id).add(new Option(value, value));
}
for (const id of FILTERS) byId(id).oninput = () => go({ [id]: byId(id).value, from: "" });
for (const button of document.querySelectorAll("[data-finding]")) {
  button.onclick = () => turnTo({ ...Object.fromEntries(FILTERS.map((id) => [id, ""])), from: "", finding: button.dataset.finding });
}
showLeftOut();
render();
