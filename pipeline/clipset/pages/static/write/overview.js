// The questions so far, and the counts that show what the set still needs.
import { byId, element } from "../dom.js";
import { server, session } from "./server.js";
import { onChange, work } from "./work.js";

const MOST_LISTED = 200;
const MOST_COUNTED = 8;
const LEAST_TO_JUDGE = 6;
const LOPSIDED = 0.7;
let marked = null;

export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const clipWords = ({ name, edit }) => (edit ? `${name} (${edit})` : name);
const isWaiting = (row) => session.review.some(({ handle }) => handle === row.handle);
const detailsOf = (row) => [isWaiting(row) && "to review", row.answer || "no answer", ...row.clips.map(clipWords)].filter(Boolean).join(" · ");

const showsRejected = () => byId("rejected").ariaPressed === "true" && session.rejected.length > 0;

// The rows that the search finds, newest first.
export function listedRows() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const textOf = (row) => [row.question, row.answer_type, detailsOf(row), row.made_how, row.made_by, ...Object.entries(row.tags).map((tag) => tag.join(":"))];
  return (showsRejected() ? session.rejected : session.rows).filter((row) => words.every((word) => textOf(row).join(" ").toLowerCase().includes(word))).reverse();
}

function drawRows() {
  const rows = listedRows();
  const first = Math.max(0, rows.findIndex(({ handle }) => handle === work.handle) - MOST_LISTED / 2);
  const buttons = rows.slice(first, first + MOST_LISTED).map((row) =>
    element("button", { value: row.handle, ariaCurrent: String(row.handle === work.handle) }, row.question, element("small", {}, detailsOf(row))));
  const rest = rows.length - buttons.length;
  byId("rows").replaceChildren(...buttons, ...(rest ? [element("p", { className: "soft" }, `${rest} more. Search to find them.`)] : []));
  const current = byId("rows").querySelector('[aria-current="true"]');
  if (current) byId("rows").scrollTop = current.offsetTop - byId("rows").clientHeight / 2;
  byId("total").textContent = plural(session.rows.length, "question");
  Object.assign(byId("rejected"), { hidden: !session.rejected.length, textContent: `${session.rejected.length} rejected` });
  Object.assign(byId("tag-listed"), { hidden: !rows.length || !byId("search").value, textContent: `Tag these ${rows.length}` });
}

function tally(title, counts, shouldBeEven) {
  const entries = Object.entries(counts).sort(([, a], [, b]) => b - a);
  if (!entries.length) return [];
  const total = entries.reduce((sum, [, count]) => sum + count, 0);
  const isLopsided = (count) => shouldBeEven && total >= LEAST_TO_JUDGE && count > LOPSIDED * total;
  const lines = entries.slice(0, MOST_COUNTED).map(([name, count]) =>
    element("div", { className: isLopsided(count) ? "lopsided" : "" }, element("span", {}, name), element("progress", { max: total, value: count }), String(count)));
  const rest = entries.slice(MOST_COUNTED).map(([name, count]) => `${name} ${count}`).join(", ");
  const more = rest && element("details", { className: "soft" }, element("summary", {}, `${entries.length - MOST_COUNTED} more`), rest);
  return [element("h3", {}, title), ...lines, more].filter(Boolean);
}

function drawCounts() {
  const { types, tags, answers, letters, longest_is_right: longest, choices } = session.counts;
  const isLopsided = choices >= LEAST_TO_JUDGE && longest > LOPSIDED * choices;
  byId("counts").replaceChildren(
    ...Object.entries(tags).flatMap(([name, values]) => tally(`Tag: ${name}`, values)),
    ...tally("Types", types),
    ...Object.entries(answers).flatMap(([type, given]) => tally(`Answers: ${type}`, given, true)),
    ...tally("Letter of the right option", letters, true),
    ...(choices ? [element("p", { className: isLopsided ? "lopsided" : "soft" }, `The longest option is right in ${longest} of ${choices}.`)] : []),
  );
}

export function drawOverview() {
  drawRows();
  drawCounts();
}

server.addEventListener("state", drawOverview);
onChange(() => marked !== work.handle && ((marked = work.handle), drawRows()));
byId("search").oninput = drawRows;
byId("rejected").onclick = () => {
  byId("rejected").ariaPressed = String(!showsRejected());
  drawRows();
};
