// What a finding rests on: pairs of clips, a feature against the label, and the repair.
import { element } from "../dom.js";
import { addressWith } from "./address.js";
import { PAGE, figure } from "./cards.js";
import { clipOf, colours } from "./data.js";

const colourOf = (label) => `colour${colours[label] ?? 4}`;

function featurePlot(values) {
  const labels = [...new Set(values.map(([, label]) => label))].sort().slice(0, 12);
  if (values.some(([, , value]) => typeof value !== "number")) {
    const kinds = [...new Set(values.map(([, , value]) => value))].sort().slice(0, 12);
    const cell = (kind, label) => element("td", {}, values.filter((one) => one[1] === label && one[2] === kind).length);
    return element("table", {},
      element("tr", {}, element("th", {}), ...labels.map((label) => element("th", {}, element("span", { className: `key ${colourOf(label)}` }, label)))),
      ...kinds.map((kind) => element("tr", {}, element("td", {}, kind), ...labels.map((label) => cell(kind, label)))));
  }
  const numbers = values.map(([, , value]) => value);
  const [low, high] = [Math.min(...numbers), Math.max(...numbers)];
  const dot = ([id, label, value], n) => {
    const made = element("a", { className: colourOf(label), title: `${id}: ${value}`, href: addressWith({ clip: id }) });
    Object.assign(made.style, { left: `${(100 * (value - low)) / (high - low || 1)}%`, top: `${(n * 7) % 20}px` });
    return made;
  };
  return element("div", { className: "bars" },
    ...labels.flatMap((label) => [label, element("div", { className: "strip" }, ...values.filter((one) => one[1] === label).map(dot))]).map((one) => element("div", {}, one)),
    element("span", {}), element("span", { className: "soft" }, `From ${low} on the left to ${high} on the right. Each dot opens its clip.`));
}

export function evidence({ pairs, feature, values, place, marked, crop, add } = {}) {
  const parts = (pairs ?? []).slice(0, PAGE).map((ids) => element("div", { className: "pair" }, ...ids.map((id) => figure(clipOf.get(id)))));
  if (values) parts.push(element("h3", {}, `${feature}, against the label`), featurePlot(values));
  if (place) {
    const ringed = marked.map(([id, label, jpeg]) => {
      const ring = element("span", {});
      Object.assign(ring.style, { left: `${100 * place[0]}%`, top: `${100 * place[1]}%` });
      return element("div", {}, element("div", { className: "placed" }, element("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: id }), ring), label);
    });
    parts.push(element("h3", {}, "Where in the picture"), element("div", { className: "pair" }, ...ringed));
  }
  if (add) {
    const steps = add.map((one) => element("li", {}, `Add ${one.count} labelled ${one.label} from ${one.source}. `, one.command && element("code", {}, one.command)));
    parts.push(element("h3", {}, "The repair"), element("ul", {}, crop && element("li", {}, crop.advice.replaceAll("`", "")), ...steps, element("li", {}, "Or have ", element("code", {}, "clipset repair"), " work out which clips to drop.")));
  }
  return parts;
}
