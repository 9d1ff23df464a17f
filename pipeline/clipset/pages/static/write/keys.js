// What the writing page adds to the shared keys: saving from a field, and leaving one.
import { byId } from "../dom.js";
import { keyName, pressKey, takesTyping } from "../keys.js";

addEventListener("keydown", (event) => {
  const [{ target }, key] = [event, keyName(event)];
  if (document.querySelector("dialog[open]") || event.isComposing) return;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) return pressKey("enter", event);
  if (key === "escape") return document.body.matches(".enlarged") ? byId("enlarge").click() : target.blur();
  if (!takesTyping(target)) pressKey(key, event);
  else if (key === "enter" && target.matches("#fields input")) pressKey(key, event);
  else if (key === "enter" && target === byId("search")) target.blur();
});
addEventListener("pointerup", (event) => setTimeout(() => event.target.closest?.("button, summary")?.blur()));
// A dialog gives the keyboard back to the button that opened it, where Enter would open it again.
for (const dialog of document.querySelectorAll("dialog")) dialog.onclose = () => document.activeElement.closest("button, dialog *")?.blur();
byId("helping").onclick = () => byId("help").showModal();
