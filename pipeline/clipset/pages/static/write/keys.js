// The keyboard. A key presses the button that names it in data-key, or enters that field.
import { byId } from "../dom.js";

const isField = (target) => target.matches("textarea, select, input:not([type=checkbox])");

function press(key, event) {
  const usable = (target) => target.dataset.key.split(" ").includes(key) && !target.closest("[hidden]") && !target.matches(":disabled");
  const target = [...document.querySelectorAll("[data-key]")].find(usable);
  if (!target) return;
  event.preventDefault();
  // A held key must not delete or accept questions that nobody has seen.
  if (event.repeat && !("repeats" in target.dataset)) return;
  if (!isField(target)) return target.click();
  target.closest("details")?.setAttribute("open", "");
  target.focus();
}

addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key === " " ? "space" : event.key?.toLowerCase();
  if (document.querySelector("dialog[open]") || event.isComposing) return;
  if (key === "enter" && (event.ctrlKey || event.metaKey)) return press(key, event);
  // Some keyboards type [ and ] with AltGr, which also counts as Ctrl and Alt.
  if ((event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph")) return;
  if (key === "escape") return document.body.matches(".enlarged") ? byId("enlarge").click() : target.blur();
  if (isField(target)) {
    if (key === "enter" && target.matches("#fields input")) press(key, event);
    else if (key === "enter" && target === byId("search")) target.blur();
    return;
  }
  // A button that was reached with Tab keeps Enter and the space bar.
  if (target.matches("button, summary, input") && ["enter", "space"].includes(key)) return;
  press(key, event);
});
addEventListener("pointerup", (event) => setTimeout(() => event.target.closest?.("button, summary")?.blur()));
// A dialog gives the keyboard back to the button that opened it, where Enter would open it again.
for (const dialog of document.querySelectorAll("dialog")) dialog.onclose = () => document.activeElement.closest("button, dialog *")?.blur();
byId("helping").onclick = () => byId("help").showModal();
