// The player's controls on every page. The browser's own would take the keyboard, and cannot step a frame.
import { element } from "./dom.js";

// Puts the controls into `bar`. A view is {video, times: {frames}}: when each frame begins, and the last ends.
// All of `views()` play together, and `chosen()` is the one that is stepped.
export function createPlaybar(bar, views, chosen) {
  const SPEEDS = [1, 0.5, 0.25];
  const INTO_FRAME = 0.001;
  const SCREEN_REFRESH = 1 / 60;
  let speed = 1;
  let loops = true;
  let span = null;
  // A part of the clip that the viewer has marked to see again: [], [start] or [start, end].
  let part = [];

  const videos = () => views().map((view) => view.video).filter(Boolean);
  // A play() that is cut short by the next clip is no fault.
  const play = () => videos().forEach((video) => video.play().catch(() => {}));
  const pause = () => videos().forEach((video) => video.pause());
  const toggle = () => (chosen()?.video?.paused ? play() : pause());
  const frameAt = (view, second) => Math.max(0, view.times.frames.slice(0, -1).findLastIndex((time) => time <= second + INTO_FRAME / 2));
  const frameOf = (view) => frameAt(view, view.video.currentTime);

  function seek(frame) {
    const { video, times } = chosen() ?? {};
    if (!video) return;
    pause();
    video.currentTime = times.frames[Math.min(Math.max(frame, 0), times.frames.length - 2)] + INTO_FRAME;
    update();
  }

  function update() {
    const view = chosen();
    for (const video of videos()) Object.assign(video, { loop: loops, playbackRate: speed });
    loop.ariaPressed = String(loops);
    loop.lastChild.textContent = span ? "Loop span" : "Loop";
    marker.lastChild.textContent = ["From here", "To here", "Whole clip"][part.length];
    marker.ariaPressed = String(part.length > 0);
    faster.lastChild.textContent = `${speed}×`;
    if (!view?.video) return;
    const [frames, frame] = [view.times.frames, frameOf(view)];
    const name = views().length > 1 ? `Clip ${views().indexOf(view) + 1}: ` : "";
    Object.assign(slider, { max: frames.length - 2, value: frame });
    time.value = `${name}${frames[frame].toFixed(2)} / ${frames.at(-1).toFixed(2)} s`;
    playing.lastChild.textContent = view.video.paused ? "Play" : "Pause";
  }

  function markPart() {
    if (!chosen()?.video) return;
    const [frames, frame] = [chosen().times.frames, frameOf(chosen())];
    if (part.length === 1) {
      [part, loops] = [[Math.min(part[0], frames[frame]), Math.max(part[0], frames[frame + 1])], true];
      play();
    } else part = part.length ? [] : [frames[frame]];
    update();
  }

  // A span's seconds are the first clip's, and a part's are those of the clip that is stepped.
  function keepInSpan() {
    const [[start, end], lead] = part.length === 2 ? [part, chosen()?.video] : [span ?? [], views()[0]?.video];
    if (!loops || !end || !lead || lead.paused || lead.seeking || start >= lead.duration - SCREEN_REFRESH) return;
    if (lead.currentTime >= start && lead.currentTime < end - SCREEN_REFRESH * speed) return;
    for (const video of videos()) video.currentTime = start + INTO_FRAME;
  }

  function follow() {
    keepInSpan();
    if (chosen()?.video?.paused === false) update();
    requestAnimationFrame(follow);
  }

  function button(id, key, words, ariaLabel, onclick) {
    const made = element("button", { id, ariaLabel, onclick }, element("kbd", {}, key), " ", element("span", {}, words));
    made.dataset.key = key;
    return made;
  }
  const slider = element("input", { id: "seek", type: "range", min: 0, ariaLabel: "Frame", oninput: () => seek(Number(slider.value)) });
  const playing = button("play", "space", "Play", "Play or pause", toggle);
  const earlier = button("earlier", ",", "−1", "A frame back", () => chosen()?.video && seek(frameOf(chosen()) - 1));
  const later = button("later", ".", "+1", "A frame on", () => chosen()?.video && seek(frameOf(chosen()) + 1));
  const faster = button("speed", "-", "1×", "Speed", () => ((speed = SPEEDS[(SPEEDS.indexOf(speed) + 1) % SPEEDS.length]), update()));
  const loop = button("loop", "=", "Loop", null, () => ((loops = !loops), update()));
  const marker = button("part", "*", "From here", "Loop a part of the clip", markPart);
  const time = element("output", { id: "time" });
  earlier.dataset.repeats = later.dataset.repeats = "";
  bar.append(slider, playing, earlier, later, faster, loop, marker, time);
  follow();

  return {
    pause, toggle, seek, update, frameOf,
    seekSecond: (second) => seek(frameAt(chosen(), second + INTO_FRAME / 2)),
    // Plays the views from their beginning.
    start() {
      part = [];
      for (const video of videos()) Object.assign(video, { currentTime: 0, onplay: update, onpause: update, onseeked: update });
      update();
      play();
    },
    // Takes [start, end] in seconds, or null for the whole clip.
    loopOver(marked) {
      span = marked;
      update();
    },
  };
}
