// Which questions and clips pass the filters. A clip passes if one of its questions passes them all.
import { clips, findingOf, questions, runs } from "./data.js";

const INDEXED_AT_ONCE = 2000;
export const REVIEW_GROUPS = { remark: ["flag", "note"], vetting: ["suspect", "blind", "one_frame", "shuffled"] };
const folded = (text) => text.normalize("NFC").toLowerCase();

// All that a search looks through. It is put together when the page is idle, or at its first use.
function haystackOf(question) {
  return (question.haystack ??= folded([
    question.text, question.options.join("\n"), question.labels.join("\n"), question.answer, question.id,
    ...question.clips.map(({ id, name, source }) => `${id}\n${name}\n${source}`),
    ...question.remarks.map(([, said]) => said),
    ...question.replies.map(({ said, run }) => `${runs[run].name}\n${said}`),
  ].join("\n")));
}

export function indexWhenIdle(from = 0) {
  questions.slice(from, from + INDEXED_AT_ONCE).forEach(haystackOf);
  if (from < questions.length) setTimeout(indexWhenIdle, 0, from + INDEXED_AT_ONCE);
  else performance.mark("indexed");
}

// The listed questions that a finding names.
export function namedBy(finding) {
  if (!finding.named) {
    const ids = new Set(finding.questions);
    finding.named = ids.size ? questions.filter(({ id }) => ids.has(id)) : [];
  }
  return finding.named;
}

// A finding concerns the questions that it names, and all of a clip if it names none of its questions.
function concernOf(finding = { clips: [] }) {
  const named = new Set(namedBy(finding));
  const whole = new Set(finding.clips);
  for (const question of named) for (const id of question.clipIds) whole.delete(id);
  return { named, whole };
}

// Blind and ablated runs say nothing about a label, or about how hard a question is.
const sightedReplies = (question) => question.replies.filter(({ run, outcome }) => runs[run].sawClip && outcome !== "failed call");

function repliesTest(wanted) {
  if (wanted === "against") {
    return (question) => {
      const replies = sightedReplies(question);
      return replies.length > 0 && replies.every(({ outcome }) => outcome === "wrong");
    };
  }
  const [, outcome, name] = wanted.match(/^([^:]*):(.*)/s) ?? [];
  const number = runs.findIndex((run) => run.name === name);
  return ({ replies }) => {
    const own = replies.filter(({ run }) => run === number);
    return own.length > 0 && own[outcome === "right" ? "every" : "some"]((reply) => reply.outcome === outcome);
  };
}

// What `name: value` can ask for. Any other word is looked for in all of a question's text.
const fieldsOf = (question) => [
  ...question.labels,
  ...question.clips.map(({ source }) => `source: ${source}`),
  ...question.replies.map(({ run }) => `model: ${runs[run].name}`),
].map(folded);
let fieldNames = null;

function searchIn(typed) {
  const fields = [];
  const rest = folded(typed).replace(/([^\s:]+):\s*(\S.*?)(?=\s+[^\s:]+:|$)/g, (whole, name, after) => {
    fieldNames ??= new Set(questions.flatMap(fieldsOf));
    // A value may have several words. The longest that exists is meant.
    const words = after.trim().split(/\s+/);
    const taken = words.findLastIndex((_, n) => fieldNames.has(`${name}: ${words.slice(0, n + 1).join(" ")}`)) + 1;
    if (!taken && ![...fieldNames].some((field) => field.startsWith(`${name}: `))) return whole;
    fields.push(`${name}: ${words.slice(0, taken || 1).join(" ")}`);
    return words.slice(taken || 1).join(" ");
  });
  return { fields, words: rest.split(/\s+/).filter(Boolean) };
}

function questionTests({ label, review, replies }, { fields, words }) {
  const kinds = Object.hasOwn(REVIEW_GROUPS, review) ? REVIEW_GROUPS[review] : [review];
  return [
    label && ((question) => question.labels.includes(label)),
    review && ((question) => question.remarks.some(([kind]) => kinds.includes(kind))),
    replies && repliesTest(replies),
    ...fields.map((field) => (question) => fieldsOf(question).includes(field)),
    ...words.map((word) => (question) => haystackOf(question).includes(word)),
  ].filter(Boolean);
}

function shareWrong(replies) {
  return replies.length ? replies.filter(({ right }) => !right).length / replies.length : -1;
}

const once = (work, result) => () => (result ??= work());
const fileRanks = once(() => {
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  return new Map(clips.toSorted((a, b) => compare(a.name, b.name) || a.span[0] - b.span[0]).map((clip, rank) => [clip, rank]));
});
// Each gives the key of a clip and some of its questions. The smallest key comes first.
const SORT_KEYS = {
  file: (clip) => fileRanks().get(clip),
  label: (clip, asked) => asked[0]?.labels[0] ?? clip.obstacle ?? "",
  length: (clip) => clip.span[0] - clip.span[1],
  difficulty: (clip, asked) => -shareWrong(asked.length === 1 ? sightedReplies(asked[0]) : asked.flatMap(sightedReplies)),
};

// Keys repeat a great deal, so it is much quicker to sort the distinct ones than all the items.
function sortedBy(items, keyOf) {
  const groups = Map.groupBy(items, keyOf);
  const sorted = [];
  for (const key of [...groups.keys()].sort((a, b) => (a > b) - (a < b))) for (const item of groups.get(key)) sorted.push(item);
  return sorted;
}

export function matches(filters, view) {
  const { label, source, finding, review, replies, sort, search } = filters;
  const { fields, words } = searchIn(search);
  const concern = finding && concernOf(findingOf.get(finding));
  const passing = questionTests(filters, { fields, words }).reduce((kept, test) => kept.filter(test), questions);
  const counts = (clip, question) => (!source || clip.source === source) && (!concern || concern.whole.has(clip.id) || concern.named.has(question));
  const onClip = new Map();
  const listed = { questions: [] };
  for (const question of passing) {
    const shownOn = question.clips.filter((clip) => counts(clip, question));
    if (shownOn.length) listed.questions.push(question);
    for (const clip of shownOn) {
      if (!onClip.has(clip)) onClip.set(clip, [question]);
      else if (onClip.get(clip).at(-1) !== question) onClip.get(clip).push(question);
    }
  }
  const passesAlone = (clip) => !review && !replies && counts(clip) && (!label || label === clip.obstacle)
    && fields.every((field) => field === folded(`source: ${clip.source}`)) && words.every((word) => folded(`${clip.id} ${clip.name} ${clip.source}`).includes(word));
  listed.clips = clips.filter((clip) => (clip.questions.length ? onClip.has(clip) : passesAlone(clip)));
  const questionsOn = (clip) => onClip.get(clip) ?? clip.questions;
  const keyOf = view === "clips" ? (clip) => SORT_KEYS[sort](clip, questionsOn(clip)) : (question) => SORT_KEYS[sort](question.clips[0], [question]);
  return {
    listed: Object.hasOwn(SORT_KEYS, sort) ? sortedBy(listed[view], keyOf) : listed[view],
    counts: { clips: listed.clips.length, questions: listed.questions.length },
    questionsOn,
  };
}
