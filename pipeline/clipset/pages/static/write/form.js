// The fields of the question, kept in step with the work.
import { byId } from "../dom.js";
import { focusAnswer } from "./answer.js";
import { Refusal, session } from "./server.js";
import { showClips } from "./stage.js";
import { change, clearAnswers, dropsGrades, hasOptions, onChange, setOptions, work } from "./work.js";

const PLAIN = { wording: "question", tolerance: "tolerance", note: "note", pair: "pair", group: "group", split: "split" };
const TICKS = { mends: "mends", "keep-order": "keepOrder" };

const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
const splitTag = (line) => line.match(/^([^:]*[^:\s])\s*:\s*(.+)$/)?.slice(1);
const tagsIn = (text) => Object.fromEntries(linesOf(text).map(splitTag).filter(Boolean));

export function readTag(line) {
  const tag = splitTag(line.trim());
  if (!tag) throw new Refusal(`The tag "${line}" needs a name and a value, such as "skill: counting".`);
  return tag;
}

export function checkTags() {
  const names = linesOf(byId("tags").value).map((line) => readTag(line)[0]);
  const repeated = names.find((name, n) => names.indexOf(name) < n);
  if (repeated) throw new Refusal(`The tag "${repeated}" is given twice. A question has one value for each tag.`);
}

// A field is left as it was typed for as long as it still means `value`.
function fill(id, value, read, text) {
  if (JSON.stringify(read(byId(id).value)) !== JSON.stringify(value)) byId(id).value = text;
}

function edit(fields) {
  Object.assign(work.question, fields);
  change();
}

onChange(() => {
  const { question } = work;
  for (const [id, field] of Object.entries(PLAIN)) fill(id, question[field], String, question[field]);
  for (const id of ["options", "alternatives"]) fill(id, question[id], linesOf, question[id].join("\n"));
  fill("tags", question.tags, tagsIn, Object.entries(question.tags).map((tag) => tag.join(": ")).join("\n"));
  for (const [id, field] of Object.entries(TICKS)) byId(id).checked = work[field];
  byId("type").value = question.answer_type;
  byId("fields").disabled = work.isLocked;
  byId("graded").hidden = !dropsGrades();
  const needed = {
    options: hasOptions(question),
    alternatives: question.answer_type === "text",
    tolerance: question.answer_type === "moment",
    "keep-order": question.answer_type === "choice" && !work.handle,
    mends: work.handle && question.question !== JSON.parse(work.opened).question,
  };
  for (const [id, isNeeded] of Object.entries(needed)) byId(id).closest("label").hidden = !isNeeded;
});

for (const [id, field] of Object.entries(PLAIN)) byId(id).oninput = () => edit({ [field]: byId(id).value });
for (const [id, field] of Object.entries(TICKS)) byId(id).oninput = () => change({ [field]: byId(id).checked });
byId("options").oninput = () => setOptions(linesOf(byId("options").value));
byId("alternatives").oninput = () => edit({ alternatives: linesOf(byId("alternatives").value) });
byId("tags").oninput = () => edit({ tags: tagsIn(byId("tags").value) });
byId("type").append(...session.types.map(({ name }) => new Option(name === "yes_no" ? "yes or no" : name, name)));
byId("type").oninput = () => {
  clearAnswers();
  work.question.answer_type = byId("type").value;
  showClips();
};

const NEXT_FIELD = {
  type: () => byId("wording").focus(),
  wording: () => (hasOptions(work.question) ? byId("options").focus() : focusAnswer()),
};
for (const [id, goOn] of Object.entries(NEXT_FIELD)) {
  byId(id).onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return;
    event.preventDefault();
    event.stopPropagation();
    goOn();
  };
}
