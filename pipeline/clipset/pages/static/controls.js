// The controls with which a person answers: one for each `widget` of an answer type.
//
// createControl(question, context) takes a question's {widget, type, choices}, and:
//   given      the answer so far, as a label, or ""
//   now(ends)  the second at which the frame on screen begins, or with `ends` when it ends
//   loopOver(span)  called with the marked [start, end], or with null while there is none
//   overlay    the overlay of the frame that a point or a box refers to
//   choose(label, event)  called when one press is a whole answer
// It returns:
//   parts      the elements to show
//   keys       a Map from a key to the button that it presses
//   value()    the answer as a label, or "" while it is incomplete. A choice has none.
//   hint       what the person has to do
//   focus      the element that should take the keyboard, if any
import { element } from "./dom.js";
import { drawShapes, placeOf, shapesIn } from "./shapes.js";

const LEAST_DRAG_PIXELS = 10; // A finger slips by a few pixels in a tap.

// A choice that is a digit has that key. Otherwise digits go in order, and initials if all differ.
function keysFor(choices) {
  const letters = [..."abcdefghijklmnopqrstvwxy"];
  const own = choices.map((choice) => (/^[0-9a-tv-y]$/i.test(choice) ? choice.toLowerCase() : null));
  if (choices.some((choice) => /^\d/.test(choice)) || own.every(Boolean)) {
    const free = letters.filter((letter) => !own.includes(letter));
    return own.map((key) => [key ?? free.shift()].filter(Boolean));
  }
  const initials = choices.map((choice) => choice[0].toLowerCase());
  const byInitial = new Set(initials).size === choices.length && initials.every((initial) => letters.includes(initial));
  return choices.map((_, n) => [byInitial && initials[n], "1234567890"[n]].filter(Boolean));
}

export const keyButton = (key, text, properties) =>
  element("button", { type: "button", ...properties }, element("kbd", { hidden: !key }, key), ` ${text}`);

const field = (value, placeholder) => element("input", { id: "typed", ariaLabel: "Your answer", autocomplete: "off", value, placeholder });

function optionButtons(choices, press) {
  const keys = new Map();
  const parts = keysFor(choices).map((own, n) => {
    const button = keyButton(own[0], choices[n], { className: "option", onclick: (event) => press(choices[n], event) });
    for (const key of own) keys.set(key, button);
    return button;
  });
  return { parts, keys };
}

function choice({ choices }, { given, choose }) {
  const control = optionButtons(choices, choose);
  control.parts.forEach((button, n) => (button.ariaPressed = String(choices[n] === given)));
  return control;
}

// Each press adds an option to the list, or takes it out again.
function picking(choices, given, markOf) {
  let picked = given ? JSON.parse(given) : [];
  const control = optionButtons(choices, (option) => {
    picked = picked.includes(option) ? picked.filter((other) => other !== option) : [...picked, option];
    update();
  });
  const marks = control.parts.map((button) => button.appendChild(element("b", {})));
  function update() {
    control.parts.forEach((button, n) => {
      const place = picked.indexOf(choices[n]);
      button.ariaPressed = String(place >= 0);
      marks[n].textContent = place < 0 ? "" : markOf(place);
    });
  }
  update();
  return { ...control, picked: () => picked };
}

function order({ choices }, { given }) {
  const endings = { one: "st", two: "nd", few: "rd", other: "th" };
  const ordinals = new Intl.PluralRules("en", { type: "ordinal" });
  const { picked, ...control } = picking(choices, given, (place) => `${place + 1}${endings[ordinals.select(place + 1)]}`);
  const value = () => (picked().length === choices.length ? JSON.stringify(picked()) : "");
  return { ...control, value, hint: "Press every option, from first to last. Press one again to take it out." };
}

function several({ choices }, { given }) {
  const { picked, ...control } = picking(choices, given, () => "✓");
  const value = () => (picked().length ? JSON.stringify(picked()) : "");
  return { ...control, value, hint: "Tick each option that is right." };
}

function text({ type }, { given }) {
  const typed = field(given, type === "number" ? "A number" : "A few words");
  return { parts: [typed], keys: new Map(), value: () => typed.value, focus: typed };
}

const seconds = (time) => Number(time.toFixed(3));

// The times in a field, in pairs. A time that is not marked yet is "".
function spansIn(text) {
  const times = (text.match(/(\d+:)*\d*\.?\d+/g) ?? []).map((time) => time.split(":").reduce((sum, part) => sum * 60 + Number(part), 0));
  if (/^\s*to\b/.test(text)) times.unshift("");
  return Array.from({ length: Math.ceil(times.length / 2) || 1 }, (_, n) => [times[2 * n] ?? "", times[2 * n + 1] ?? ""]);
}

// The field holds the answer, so a mark keeps the other end, whether that was marked, typed or saved.
function span(_, { given, now, loopOver }) {
  const typed = field(given, "START to END, in seconds");
  function follow() {
    const [start, end] = spansIn(typed.value).at(-1);
    loopOver(start !== "" && end > start ? [start, end] : null);
  }
  const marker = (key, words, ends) => [key, keyButton(key, words, {
    id: ends ? "to" : "from",
    onclick() {
      const spans = spansIn(typed.value);
      spans.at(-1)[Number(ends)] = seconds(now(ends));
      typed.value = spans.length > 1 ? JSON.stringify(spans) : spans[0].join(" to ");
      follow();
    },
  })];
  const keys = new Map([marker("[", "Start here", false), marker("]", "End here", true)]);
  typed.oninput = follow;
  follow();
  return { parts: [...keys.values(), typed], keys, value: () => typed.value };
}

function moment(_, { given, now }) {
  const typed = field(given, "Seconds");
  const button = keyButton("m", "This frame", { onclick: () => (typed.value = seconds(now(false))) });
  const hint = "Step to the frame, and mark it.";
  return { parts: [button, typed], keys: new Map([["m", button]]), value: () => typed.value, hint };
}

// The field holds the answer and the overlay shows it, so a place can be typed as well as drawn.
function drawing({ given, overlay }, { hint, isRegion }) {
  const typed = field(given, "[left, top, right, bottom]");
  const control = { parts: [typed], keys: new Map(), value: () => typed.value, hint };
  if (!overlay) return control;
  function show(label) {
    if (label !== typed.value) typed.value = label;
    overlay.replaceChildren();
    drawShapes(overlay, shapesIn(label), "drawn");
    overlay.classList.toggle("done", Boolean(label));
  }
  control.parts.push(keyButton("", "Clear", { id: "clear", onclick: () => show("") }));
  const boxBetween = ([x, y], [u, v]) => [Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)];

  overlay.onpointerdown = (down) => {
    // Once there is an answer, a finger on the frame scrolls the page.
    if (down.button !== 0 || (down.pointerType === "touch" && typed.value)) return;
    const [before, start] = [typed.value, placeOf(down, overlay)];
    const kept = isRegion && down.shiftKey ? shapesIn(before).filter((shape) => shape.length > 1) : [];
    typed.blur();
    overlay.setPointerCapture(down.pointerId);
    overlay.onpointermove = overlay.onpointerup = (event) => {
      const box = boxBetween(start, placeOf(event, overlay));
      const isClick = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < LEAST_DRAG_PIXELS;
      if (isClick) show(isRegion && !kept.length ? JSON.stringify(start) : before);
      else if (box[0] < box[2] && box[1] < box[3]) show(JSON.stringify(kept.length ? [...kept, box] : box));
    };
  };
  overlay.onlostpointercapture = () => (overlay.onpointermove = overlay.onpointerup = null);
  typed.oninput = () => show(typed.value);
  show(given);
  return control;
}

const box = (_, context) => drawing(context, { hint: "Drag a tight box on the outlined frame." });
const point = (_, context) => drawing(context, {
  hint: "On the outlined frame, drag a box over all that counts as right, or click the place. Hold Shift to add a box.",
  isRegion: true,
});

const CONTROLS = { choice, text, span, point, box, order, several, moment };

export const needsFrame = ({ widget }) => widget === "point" || widget === "box";
export const createControl = (question, context) => (CONTROLS[question.widget] ?? text)(question, context);
