// Two scans side by side, at one size of writing. Each pans by itself, and both zoom together.
import { element, withQuery } from "./dom.js";

const OVERVIEW = 1800; // Pixels of the image that lies below. A sharper part is fetched for what is in view.
const CLOSEST = 6; // Screen pixels to a pixel of the coarser scan.

class Pane {
  constructor(id, { page, geometry, heat }, viewer) {
    Object.assign(this, { id, geometry, viewer, centre: new DOMPoint(geometry.x, geometry.y), pointers: new Map() });
    const size = { width: `${geometry.width}px`, height: `${geometry.height}px` };
    this.sharp = element("img", { className: "sharp", alt: "", hidden: true });
    this.marker = element("div", { className: "marker", hidden: true });
    this.sheet = element("div", { className: "sheet", style: size },
      element("img", { src: `api/pages/${id}/image`, alt: page, style: size }), this.sharp,
      element("img", { className: "heat", src: heat.picture, alt: "", style: { transform: `matrix(${heat.matrix})` } }), this.marker);
    this.frame = element("div", { className: "pane", tabIndex: 0, aria: { label: `${page}. Arrow keys pan, and plus and minus zoom.` } }, this.sheet);
    this.listen();
    new ResizeObserver(() => this.draw()).observe(this.frame);
  }

  get scale() {
    return this.viewer.zoom / this.geometry.size;
  }

  // From the image's pixels to those of the frame, counted from its middle.
  get matrix() {
    return new DOMMatrix().rotate(-90 * Math.round(this.geometry.angle / 90)).scale(this.scale).translate(-this.centre.x, -this.centre.y);
  }

  inFrame({ clientX, clientY }) {
    const { left, top, width, height } = this.frame.getBoundingClientRect();
    return new DOMPoint(clientX - left - width / 2, clientY - top - height / 2);
  }

  pan(x, y) {
    const centre = new DOMPoint(-x, -y).matrixTransform(this.matrix.inverse());
    const within = (value, most) => Math.min(Math.max(value, 0), most);
    this.centre = new DOMPoint(within(centre.x, this.geometry.width), within(centre.y, this.geometry.height));
    this.draw();
  }

  zoomAt(point, factor) {
    const held = point.matrixTransform(this.matrix.inverse());
    this.viewer.zoomBy(factor);
    const moved = held.matrixTransform(this.matrix);
    this.pan(point.x - moved.x, point.y - moved.y);
  }

  show({ x, y }) {
    const side = 3.4 * this.geometry.size;
    Object.assign(this.marker.style, { left: `${x - side / 2}px`, top: `${y - side / 2}px`, width: `${side}px`, height: `${side}px`, borderWidth: `${side / 40}px` });
    this.marker.hidden = false;
    this.centre = new DOMPoint(x, y);
    this.draw();
  }

  draw() {
    this.sheet.style.transform = this.matrix.toString();
    this.sheet.classList.toggle("pixels", this.scale > 3);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.sharpen(), 150);
  }

  sharpen() {
    const { width, height } = this.geometry;
    const detail = Math.min(1, this.scale * devicePixelRatio);
    if (!this.frame.isConnected || detail * Math.max(width, height) <= OVERVIEW) return;
    const reach = Math.max(this.frame.clientWidth, this.frame.clientHeight) / this.scale / 2;
    const [left, top] = [this.centre.x, this.centre.y].map((at) => Math.floor(Math.max(at - reach, 0)));
    const sides = [Math.min(this.centre.x + reach, width) - left, Math.min(this.centre.y + reach, height) - top].map(Math.ceil);
    const longest = Math.min(Math.max(Math.ceil(Math.max(...sides) * detail), 16), 8192);
    const style = { left: `${left}px`, top: `${top}px`, width: `${sides[0]}px`, height: `${sides[1]}px` };
    const src = withQuery(`api/pages/${this.id}/image`, { region: [left, top, ...sides].join(), longest });
    const next = (this.awaited = element("img", { className: "sharp", alt: "", src, style }));
    next.onload = () => {
      if (next !== this.awaited) return;
      this.sharp.replaceWith(next);
      this.sharp = next;
    };
  }

  listen() {
    const { frame, pointers } = this;
    frame.onpointerdown = (event) => {
      frame.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, this.inFrame(event));
    };
    frame.onpointerup = frame.onpointercancel = (event) => pointers.delete(event.pointerId);
    frame.onpointermove = (event) => {
      const [before, now] = [pointers.get(event.pointerId), this.inFrame(event)];
      if (!before) return;
      const other = [...pointers.values()].find((point) => point !== before);
      const gap = (point) => Math.max(Math.hypot(point.x - other.x, point.y - other.y), 1);
      pointers.set(event.pointerId, now);
      if (other) this.zoomAt(other, gap(now) / gap(before));
      else this.pan(now.x - before.x, now.y - before.y);
    };
    frame.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomAt(this.inFrame(event), Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)));
    }, { passive: false });
    frame.onkeydown = (event) => {
      const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
      const factor = { "+": 1.25, "=": 1.25, "-": 0.8 }[event.key];
      if (event.altKey || event.ctrlKey || event.metaKey || !(step || factor)) return;
      event.preventDefault();
      if (step) this.pan(...step);
      else this.viewer.zoomBy(factor);
    };
  }
}

export class Viewer {
  zoom = 14; // Screen pixels to the height of a letter.

  constructor(ids, sides) {
    this.panes = sides.map((side, at) => new Pane(ids[at], side, this));
  }

  zoomBy(factor) {
    const sizes = this.panes.map((pane) => pane.geometry.size);
    const most = Math.max(CLOSEST * Math.min(...sizes), 2 * Math.max(...sizes));
    this.zoom = Math.min(Math.max(this.zoom * factor, 1.5), most);
    for (const pane of this.panes) pane.draw();
  }

  show(forms) {
    this.zoomBy(Math.max(1, 30 / this.zoom));
    for (const form of forms) this.panes[form.sample].show(form);
  }
}
