// The controls above the lists.
import { byId } from "../dom.js";
import { go } from "./address.js";
import { clips, findings, questions, reviewKinds, runs } from "./data.js";
import { REVIEW_GROUPS } from "./matching.js";

const FILTERS = ["label", "source", "finding", "review", "replies", "sort", "search"];
const MOST_VALUES_OFFERED = 200;
export const NO_FILTERS = Object.fromEntries([...FILTERS, "from"].map((id) => [id, ""]));

// A tag with a great many values, such as a serial number, is left to the search.
function offeredLabels() {
  const labels = new Set(clips.filter((clip) => clip.obstacle && !clip.questions.length).map((clip) => clip.obstacle));
  for (const question of questions) for (const label of question.labels) labels.add(label);
  const byTag = Map.groupBy(labels, (label) => label.split(": ")[0]);
  return [...byTag.values()].filter((values) => values.length <= MOST_VALUES_OFFERED).flat();
}

function offeredReviews() {
  const used = new Set(questions.flatMap(({ remarks }) => remarks.map(([kind]) => kind)));
  const groups = [["remark", "any flag or note"], ["vetting", "any suspect or vetting result"]];
  return [
    ...groups.filter(([group]) => REVIEW_GROUPS[group].some((kind) => used.has(kind))),
    ...Object.entries(reviewKinds).filter(([kind]) => used.has(kind)),
  ];
}

export function setUpFilters() {
  const plain = (values) => [...new Set(values)].sort().map((value) => [value, value]);
  const outcomes = runs.map(() => new Set(["wrong", "right"]));
  for (const { replies } of questions) for (const { run, outcome } of replies) outcomes[run].add(outcome);
  const offers = {
    label: plain(offeredLabels()),
    source: plain(clips.map((clip) => clip.source)),
    finding: findings.flatMap((finding) => (finding.clips.length || finding.questions ? [[finding.id, `${finding.check}: ${finding.message.replaceAll("`", "").slice(0, 70)}`]] : [])),
    review: offeredReviews(),
    replies: [
      ...(runs.some((run) => run.sawClip) ? [["against", "all against the label"]] : []),
      ...runs.flatMap(({ name }, run) => [...outcomes[run]].map((outcome) => [`${outcome}:${name}`, `${outcome} for ${name}`])),
    ],
  };
  for (const [id, options] of Object.entries(offers)) {
    for (const [value, text] of options) byId(id).add(new Option(text, value));
    byId(id).parentElement.hidden = options.length === 0;
  }
  for (const id of FILTERS) byId(id).oninput = () => go({ [id]: byId(id).value, from: "" });
}

// An address may hold a value that is not offered. It is then shown too, so that no filter acts unseen.
export function showFilters(now) {
  const filters = Object.fromEntries(FILTERS.map((id) => [id, now.get(id) ?? ""]));
  for (const [id, value] of Object.entries(filters)) {
    const control = Object.assign(byId(id), { value });
    if (!control.options || control.value === value) continue;
    control.add(new Option(id === "finding" ? "a finding that is gone" : value, value, false, true));
    control.parentElement.hidden = false;
  }
  return filters;
}
