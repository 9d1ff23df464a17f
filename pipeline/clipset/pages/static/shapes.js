// Points, boxes and polygons, drawn over a picture. Their coordinates are fractions of that picture.

function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// Given the same box as an image with `object-fit: contain`, the overlay fits the picture exactly.
export const overlayFor = (width, height) => svgElement("svg", { class: "overlay", viewBox: `0 0 ${width} ${height}` });

// The shapes in a label, each as its corners. A point has one corner. Other text has no shapes.
export function shapesIn(label) {
  const isNumbers = (value, length) => Array.isArray(value) && value.length === length && value.every(Number.isFinite);
  function shapes(value) {
    if (isNumbers(value, 2)) return [[value]];
    if (isNumbers(value, 4)) return [[[0, 1], [2, 1], [2, 3], [0, 3]].map(([x, y]) => [value[x], value[y]])];
    if (!Array.isArray(value)) return [];
    return value.length > 2 && value.every((corner) => isNumbers(corner, 2)) ? [value] : value.flatMap(shapes);
  }
  try {
    return shapes(JSON.parse(label));
  } catch {
    return [];
  }
}

export function drawShapes(overlay, shapes, className, caption = "") {
  const { width, height } = overlay.viewBox.baseVal;
  const unit = Math.max(width, height) / 100;
  for (const shape of shapes) {
    const corners = shape.map(([x, y]) => [x * width, y * height]);
    const [x, y] = corners[0];
    const group = svgElement("g", { class: className });
    group.append(corners.length === 1 ? svgElement("circle", { cx: x, cy: y, r: unit }) : svgElement("polygon", { points: corners.join(" ") }));
    if (caption) {
      const place = { x: Math.min(x + 1.5 * unit, width - 3 * unit), y: Math.min(y + 3.5 * unit, height - unit) };
      group.append(Object.assign(svgElement("text", { ...place, "font-size": 3.5 * unit }), { textContent: caption }));
    }
    overlay.append(group);
  }
}

// Where a pointer event lies in the picture. Beside the picture, that is its nearest edge.
export function placeOf(event, overlay) {
  const { width, height } = overlay.viewBox.baseVal;
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(overlay.getScreenCTM().inverse());
  return [x / width, y / height].map((fraction) => Number(Math.min(Math.max(fraction, 0), 1).toFixed(4)));
}
