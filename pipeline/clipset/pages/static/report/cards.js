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

function outcome([run, replies]) {
  const right = replies.filter((reply) => reply.right).length;
  const words = replies.length > 1 ? `${right} of ${replies.length} right` : right ? "right" : replies[0].read === null ? "unreadable" : "wrong";
  return element("div", {}, `${runs[run].name}: `, element("span", { className: right === replies.length ? "right" : "wrong" }, words));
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
    element("div", { className: "small" }, ...[...Map.groupBy(question.replies, ({ run }) => run)].map(outcome)));
}
