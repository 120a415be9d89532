// A page on which a box is drawn, with the lines of its other hands.
import { drawing, element } from "./dom.js";

// `onBox` gets [left, top, width, height] in the image's pixels, or null for the whole page.
export function markableSheet(id, size, region, onBox) {
  const box = drawing("rect", { id: "box" });
  const overlay = drawing("svg", { viewBox: `0 0 ${size.join(" ")}`, preserveAspectRatio: "none" }, box);
  const image = element("img", { id: "query-image", src: `api/pages/${id}/image`, alt: "The page", draggable: false });
  const sheet = element("div", { id: "query", style: { width: `min(100%, ${(78 * size[0]) / size[1]}vh)`, aspectRatio: size.join("/") } }, image, overlay);
  const show = (shown) => ["x", "y", "width", "height"].forEach((name, at) => box.setAttribute(name, shown?.[at] ?? 0));
  show(region);

  function pointOf(event) {
    const frame = image.getBoundingClientRect();
    const shares = [(event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height];
    return shares.map((share, axis) => Math.round(Math.min(Math.max(share, 0), 1) * (size[axis] - 1)));
  }

  // A finger scrolls the page, unless the button has made it a pen.
  const pen = element("button", { type: "button", id: "mark", aria: { pressed: false } }, "Draw a box");
  pen.onclick = () => pen.setAttribute("aria-pressed", sheet.classList.toggle("marking"));
  sheet.onpointerdown = (down) => {
    if (down.button !== 0 || (down.pointerType !== "mouse" && !sheet.classList.contains("marking"))) return;
    const start = pointOf(down);
    const regionTo = (event) => {
      const end = pointOf(event);
      return [...start.map((at, axis) => Math.min(at, end[axis])), ...start.map((at, axis) => Math.abs(at - end[axis]) + 1)];
    };
    sheet.setPointerCapture(down.pointerId);
    sheet.onpointermove = (event) => show(regionTo(event));
    sheet.onpointerup = sheet.onpointercancel = (event) => {
      sheet.onpointermove = sheet.onpointerup = sheet.onpointercancel = null;
      if (event.type === "pointerup") onBox(regionTo(event));
      else show(region);
    };
  };

  const fields = ["Left", "Top", "Width", "Height"].map((name, at) => element("label", {}, name,
    element("input", { name: name.toLowerCase(), type: "number", min: at < 2 ? 0 : 1, max: size[at % 2], required: true, value: region?.[at] ?? "" })));
  const form = element("form", { id: "region", className: "controls" },
    element("p", { className: "quiet" }, "Drag a box round a passage, or type it in pixels."), fields,
    element("button", {}, "Search the passage"), pen,
    region && element("button", { type: "button", onclick: () => onBox(null) }, "Whole page"));
  form.onsubmit = (event) => {
    event.preventDefault();
    onBox([...new FormData(form).values()].map(Number));
  };

  return {
    sheet,
    form,
    outline(polygons, colour) {
      const shapes = polygons.map((polygon) => drawing("polygon", { points: polygon.join(" ") }));
      for (const shape of shapes) shape.style.color = colour;
      overlay.prepend(...shapes);
    },
    point([cx, cy]) {
      overlay.append(drawing("circle", { cx, cy, r: Math.max(...size) / 40 }));
    },
  };
}
