// One clip in the gallery, and one question in the list.
import { element } from "../dom.js";
import { go } from "./address.js";
import { runs } from "./data.js";
import { picture, where } from "./media.js";

export const PAGE = 48;
export const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const chips = (labels) => element("span", {}, ...labels.map((label) => element("span", { className: "chip" }, label)));
export const remarkLines = ({ remarks }) => remarks.map(([, said]) => element("div", { className: "remark" }, said));

export function answerLine({ answer, tolerance, withheld }) {
  if (answer === null) return withheld ? "The answer is withheld" : "No answer yet";
  return element("span", {}, "Answer: ", element("strong", {}, answer), tolerance && ` s, within ${tolerance} s`, withheld && ", withheld from the release");
}

function opening(changes) {
  const onkeydown = (event) => {
    if (event.key !== "Enter") return;
    // Otherwise the same stroke would press the first button of the dialog.
    event.preventDefault();
    go(changes);
  };
  return { tabIndex: 0, onclick: () => go(changes), onkeydown };
}

// The tags of several questions are never put together, as no one question may have them all.
function summaryOf(clip, shown) {
  const all = plural(clip.questions.length, "question");
  if (clip.questions.length === 0) return clip.obstacle;
  if (shown.length === 1 || shown.every(({ isOwn }) => !isOwn)) return [...new Set(shown.flatMap(({ labels }) => labels))].join(", ") || shown[0].text;
  return shown.length < clip.questions.length ? `${shown.length} of ${all}` : all;
}

export function figure(clip, shown = clip.questions) {
  const caption = element("figcaption", {},
    element("strong", {}, summaryOf(clip, shown)), ` ${clip.source}`,
    element("div", { className: "soft" }, `${clip.id} ${where(clip)}`));
  return element("figure", opening({ clip: clip.id, question: "" }), picture(clip), caption);
}

export const colourOfReply = ({ outcome }) => (["right", "wrong"].includes(outcome) ? outcome : "soft");

function outcome([run, replies]) {
  const counts = [...Map.groupBy(replies, (reply) => reply.outcome)];
  const words = ([word, alike]) => element("span", { className: colourOfReply(alike[0]) }, `${replies.length > 1 ? `${alike.length} ` : ""}${word} `);
  return element("div", {}, `${runs[run].name}: `, ...counts.map(words));
}

// Blind and ablated runs share one line. The question's own view has each of their replies.
function outcomes({ replies }) {
  const { true: sighted = [], false: ablated = [] } = Object.groupBy(replies, ({ run }) => runs[run].sawClip);
  const right = ablated.filter((reply) => reply.right).length;
  return [
    ...[...Map.groupBy(sighted, ({ run }) => run)].map(outcome),
    ablated.length > 0 && element("div", { className: "soft" }, `Blind or ablated: ${right} of ${ablated.length} right`),
  ];
}

export function questionRow(question) {
  const [clip] = question.clips;
  const more = question.clipIds.length > 1 ? `, and ${plural(question.clipIds.length - 1, "more clip")}` : "";
  return element("article", opening({ clip: clip.id, question: question.id }),
    picture(clip),
    element("div", {},
      element("strong", {}, question.text),
      element("div", {}, answerLine(question), " ", chips(question.labels)),
      ...remarkLines(question),
      element("div", { className: "soft small" }, `${question.id}, ${clip.source}: ${where(clip)}${more}`)),
    element("div", { className: "small" }, ...outcomes(question)));
}
