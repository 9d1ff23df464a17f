// The dialog that shows one clip with its questions.
import { byId, element } from "../dom.js";
import { drawShapes, overlayFor, shapesIn } from "../shapes.js";
import { addressWith } from "./address.js";
import { answerLine, chips, colourOfReply, plural, remarkLines } from "./cards.js";
import { clipOf, left, runs } from "./data.js";
import { fileOrThumbnail, frameName, path, picture, where } from "./media.js";
import { videoOf } from "./playing.js";

const LONG_REPLY = 300;
const CANNOT_PLAY = "The video and the full-size frames cannot be shown. They belong in the media folder beside the original of this page. After dvc pull, run clipset build to unpack them.";

function lineup(clips) {
  const named = (clip, n) => element("div", {},
    element("a", { href: addressWith({ clip: clip.id, question: "" }) }, `Clip ${n + 1}`),
    fileOrThumbnail(clip),
    element("div", { className: "soft" }, where(clip)));
  return element("div", { className: "lineup" }, ...clips.map(named));
}

function markedFrame({ clipIds, answer, replies }) {
  const clip = clipOf.get(clipIds.at(-1));
  const overlay = overlayFor(...clip.size);
  drawShapes(overlay, shapesIn(answer), "truth");
  replies.forEach(({ read, right }, n) => drawShapes(overlay, shapesIn(read), right ? "hit" : "miss", n + 1));
  return element("div", {},
    element("div", { className: "marked" }, fileOrThumbnail(clip), overlay),
    element("p", { className: "soft" }, "The answer is yellow. Each reply has its number: green if it is right, red and dashed if it is wrong."));
}

// A long reply shows its end, where the answer usually is, until it is opened.
function replyText(said) {
  if (said.length <= LONG_REPLY) return said;
  return element("details", {},
    element("summary", {}, `The whole reply (${plural(said.length, "character")})`, element("div", {}, `…${said.slice(-LONG_REPLY)}`)),
    element("div", {}, said));
}

function questionView(question) {
  const reply = ({ run, said, read, outcome }, n) => element("tr", {},
    element("td", {}, question.needsFrame && `${n + 1}. `, runs[run].name, !runs[run].name.includes(runs[run].setup) && element("div", { className: "soft" }, runs[run].setup)),
    element("td", { className: colourOfReply({ outcome }) }, read === null ? outcome : `read as ${read}: ${outcome}`),
    element("td", { className: "soft said" }, replyText(said)));
  return element("section", {},
    element("h3", {}, question.text),
    element("div", { className: "soft" }, chips(question.labels), question.id),
    question.clipIds.length > 1 && lineup(question.clips),
    question.needsFrame && markedFrame(question),
    question.isOwn && question.options.length > 0 && element("ol", { type: "A" }, ...question.options.map((option) => element("li", {}, option))),
    element("p", {}, answerLine(question), question.answer !== null && question.origin && element("span", { className: "soft" }, ` (${question.origin})`)),
    ...remarkLines(question),
    element("table", { className: "replies" }, ...question.replies.map(reply)));
}

// The clip's other questions are drawn only when they are asked for.
function otherQuestions(questions) {
  const folded = element("details", { id: "others" }, element("summary", {}, plural(questions.length, "other question"), " on this clip"));
  folded.addEventListener("toggle", () => folded.append(...questions.map(questionView)), { once: true });
  return folded;
}

export function detail(clip, chosen, step) {
  const others = clip.questions.filter((question) => !chosen.includes(question));
  const absent = element("p", { className: "absent", hidden: true }, CANNOT_PLAY);
  const fallback = element("div", { className: "frames", hidden: true }, clip.picture && picture(clip));
  const onerror = (event) => {
    event.target.remove();
    absent.hidden = fallback.hidden = false;
  };
  const names = clip.frames ? Array.from({ length: clip.frames }, (_, n) => frameName(n)) : [clip.still].filter(Boolean);
  const button = (text, onclick) => element("button", { onclick }, text);
  const why = left.filter(([, , id]) => id === clip.id).map(([what, reason]) => element("p", { className: "wrong" }, `Left out, ${reason}. (${what})`));
  return [
    element("header", {}, element("strong", {}, clip.id), button("← Previous", () => step(-1)), button("Next →", () => step(1)), button("Close", () => byId("detail").close())),
    absent, fallback,
    !clip.still && element("div", { className: "only-picture" }, picture(clip)),
    clip.video > 0 && !(chosen.length && chosen.every((question) => question.clipIds.length > 1)) && videoOf(clip, path(clip, "video.mp4"), onerror),
    element("p", { className: "soft" }, `Source ${clip.source}: ${where(clip)}. ${clip.file ? `File: ${clip.file}.` : (clip.credit ?? "")}`),
    ...why, ...chosen.map(questionView),
    others.length > 0 && otherQuestions(others),
    clip.history && element("div", {}, element("h3", {}, "Label history"), element("ul", {}, ...clip.history.map((line) => element("li", {}, line)))),
    element("div", { className: "frames" }, ...names.map((name) => element("img", { src: path(clip, name), alt: name, onerror }))),
  ].filter(Boolean);
}
