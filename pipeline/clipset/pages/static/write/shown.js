// Which clips the question shows: their list, the choice of a video, and the twin.
import { byId, element } from "../dom.js";
import { session } from "./server.js";
import { showClips, showFootage } from "./stage.js";
import { describe, frameAt, INTO_FRAME, loadVideo, nameOf, thumbnail } from "./videos.js";
import { change, clearAnswers, onChange, replaceClip, work } from "./work.js";

const FIRST_CLIP_SECONDS = 4;
const MOST_LISTED = 48;
const EDITS = { "": "as filmed", reverse: "reversed", mirror: "mirrored" };
let listed = null;
let takeClip = null;

export async function firstClipOf(id, start = 0) {
  const { times } = await loadVideo(id);
  return { video: id, start, end: frameAt(times, times[start] + FIRST_CLIP_SECONDS - 2 * INTO_FRAME) + 1, edit: "" };
}

function clipRow(clip, active, clips) {
  const name = `${clips.length > 1 ? `Clip ${active + 1}: ` : ""}${nameOf(clip.video)}`;
  const oninput = ({ target }) => {
    Object.assign(work, { active, twin: null, onTwin: false });
    replaceClip({ ...clip, edit: target.value });
  };
  const remove = () => {
    clips.splice(active, 1);
    clearAnswers();
    change({ active: 0 });
  };
  const isCurrent = clips.length > 1 && active === work.active;
  return element("div", { className: "row" },
    element("button", { className: "name", ariaCurrent: String(isCurrent), onclick: () => change({ active }) }, name, element("small", {}, describe(clip))),
    element("select", { ariaLabel: `Edit of clip ${active + 1}`, disabled: work.isLocked, oninput },
      ...Object.entries(EDITS).map(([edit, words]) => new Option(words, edit, false, edit === clip.edit))),
    clips.length > 1 && element("button", { ariaLabel: `Remove clip ${active + 1}`, disabled: work.isLocked, onclick: remove }, "×"));
}

onChange(() => {
  const { question: { clips }, twin, onTwin, isLocked } = work;
  const key = JSON.stringify([clips, work.active, isLocked]);
  if (key !== listed?.key || clips !== listed.clips) byId("shown").replaceChildren(...clips.map(clipRow));
  listed = { key, clips };
  byId("other-clip").hidden = clips.length < 2;
  byId("add-clip").hidden = byId("choosing").disabled = isLocked;
  byId("twinning").hidden = isLocked || Boolean(clips[0].edit);
  byId("twinning").ariaPressed = String(onTwin);
  byId("twinning").lastChild.textContent = twin ? "Show the twin" : "Add a twin";
  byId("twin-edit").hidden = !twin;
  byId("twin-edit").value = twin?.edit ?? "";
});

function listVideos() {
  const words = byId("video-search").value.toLowerCase().split(/\s+/);
  const matching = session.videos.filter(({ source, name }) => words.every((word) => `${source} ${name}`.toLowerCase().includes(word)));
  const hasSources = session.videos.some(({ source }) => source !== session.videos[0].source);
  const buttons = matching.slice(0, MOST_LISTED).map(({ id, source, name }) => {
    const asked = session.rows.filter(({ clips }) => clips.some(({ video }) => video === id)).length;
    const onclick = async () => {
      byId("videos").close();
      await takeClip(await firstClipOf(id));
    };
    return element("button", { onclick }, element("img", { src: thumbnail(id, 0), alt: "", loading: "lazy", fetchPriority: "low" }),
      hasSources ? `${source}: ${name}` : name, element("small", {}, `${asked} asked`));
  });
  const rest = matching.length - buttons.length;
  const remark = rest ? `${rest} more. Type part of a name.` : matching.length ? "" : "No video has that name.";
  byId("video-list").replaceChildren(...buttons, element("p", { className: "soft" }, remark));
}

// `take` is given the first seconds of the video that the author picks.
export function chooseVideo(take) {
  takeClip = take;
  byId("video-search").value = "";
  listVideos();
  byId("videos").showModal();
}

byId("video-search").oninput = listVideos;
byId("video-search").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  byId("video-list").querySelector("button")?.click();
};
byId("add-clip").onclick = () => chooseVideo((clip) => {
  change({ active: work.question.clips.push(clip) - 1 });
  showFootage(0);
});
byId("other-clip").onclick = () => change({ active: (work.active + 1) % work.question.clips.length });
byId("twinning").onclick = () => {
  Object.assign(work, { twin: work.twin ?? { edit: "reverse", answer: "" }, onTwin: !work.onTwin, active: 0 });
  showClips();
};
byId("twin-edit").oninput = ({ target: { value: edit } }) => change({ twin: edit ? { edit, answer: "" } : null, onTwin: Boolean(edit) });
