// The page's data, with each clip, question and reply joined to the others.
import { byId } from "../dom.js";

// The reverse of `columns` in report_data.py.
function rowsOf(columns, blank = () => ({})) {
  const rows = Object.values(columns)[0]?.codes.map(blank) ?? [];
  for (const [name, { values, codes }] of Object.entries(columns)) {
    for (let n = 0; n < rows.length; n++) rows[n][name] = values[codes[n]];
  }
  return rows;
}

const packed = JSON.parse(byId("data").textContent);
export const { clips, runs, reviewKinds, left, findings, colours, marker } = packed;
export const findingOf = new Map(findings.map((finding) => [finding.id, finding]));
export const clipOf = new Map(clips.map((clip) => [clip.id, Object.assign(clip, { questions: [] })]));
export const questions = rowsOf(packed.questions, () => ({ replies: [], clips: null, haystack: null }));
for (const reply of rowsOf(packed.replies)) questions[reply.question].replies.push(reply);
for (const question of questions) {
  question.clips = question.clipIds.map((id) => clipOf.get(id)).filter(Boolean);
  for (const clip of question.clips) if (clip.questions.at(-1) !== question) clip.questions.push(question);
}
