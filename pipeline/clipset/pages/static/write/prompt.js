// The pictures and words that a model will get, and what the server finds wrong with the question.
import { byId, element } from "../dom.js";
import { ask, oneAtATime, Refusal, server, session } from "./server.js";
import { onChange, shownQuestion, work } from "./work.js";

const TYPING_PAUSE_MS = 200;
let latest = { request: null };
let requested = null;
let timer;

const request = () => ({
  question: shownQuestion(), modality: byId("modality").value, handle: work.onTwin ? null : work.handle, keep_order: work.keepOrder,
});
const picturesOf = ({ question: { clips, at }, modality }) => JSON.stringify([clips, at, modality]);

// The server's preview, or null while it is that of other clips. It keeps the clips' `samples`.
export let preview = null;

const medium = ({ url, mime }) =>
  (mime.startsWith("video/") ? element("video", { src: url, controls: true, muted: true }) : element("img", { src: url, alt: "A picture of the prompt" }));

// A short line before a picture is set above it, so that the pictures fit side by side.
function partsOf(parts) {
  const isCaption = (n) => parts[n]?.text?.length < 30 && parts[n + 1]?.url && !parts[n + 2]?.url && parts.filter(({ url }) => url).length > 2;
  return parts.map((part, n) => {
    if (isCaption(n)) return element("figure", { className: "captioned" }, element("p", {}, part.text), medium(parts[n + 1]));
    if (isCaption(n - 1)) return null;
    return part.url ? medium(part) : element("p", {}, part.text);
  }).filter(Boolean);
}

function showWarnings({ warnings = [], problem }) {
  const { question, answer } = shownQuestion();
  const isSameAnswer = work.twin?.answer && work.twin.answer === work.question.answer;
  const lines = [...warnings, ...(isSameAnswer ? ["The twin has the same answer. Is that what you mean?"] : [])];
  byId("warnings").replaceChildren(
    // A question that is only begun has many faults, and its author knows.
    ...(problem && question.trim() && answer ? [element("li", { className: "problem" }, problem)] : []),
    ...lines.map((line) => element("li", {}, line)),
  );
}

const refresh = oneAtATime(async () => {
  const sent = structuredClone(request());
  const reply = await ask("preview", sent).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    return { parts: [{ text: error.message }], problem: error.message };
  });
  if (picturesOf(sent) !== picturesOf(request())) return;
  if (JSON.stringify(reply.parts) !== JSON.stringify(latest.parts)) byId("prompt").replaceChildren(...partsOf(reply.parts));
  latest = { ...reply, pictures: picturesOf(sent) };
  preview = reply.samples ? reply : null;
  byId("prompt").classList.remove("stale");
  showWarnings(reply);
});

function schedule() {
  if (requested === JSON.stringify([request(), work.twin])) return;
  requested = JSON.stringify([request(), work.twin]);
  if (latest.pictures !== picturesOf(request())) {
    preview = null;
    byId("prompt").classList.add("stale");
    byId("warnings").replaceChildren();
  }
  clearTimeout(timer);
  timer = setTimeout(refresh, TYPING_PAUSE_MS);
}

onChange(schedule);
server.addEventListener("back", refresh);
byId("modality").append(...session.modalities.map((name) => new Option(name)));
byId("modality").oninput = schedule;
byId("enlarge").onclick = () => (byId("enlarge").ariaPressed = String(document.body.classList.toggle("enlarged")));
