// Selecting samples on the report's score chart: by a click, or in the select mode by dragging a box.
import { visiblePoints, wholeIds } from "./points.js";

const REACH = 12; // pixels from a click to its point
const LEAST_DRAG = 5;
const RING = 7;
const COLOUR = "#b34a00";

export class Selection {
  ids = new Set();
  #isBoxing = false;
  #pressed = null;
  #corner = null;

  constructor(box, shortened, onChange) {
    Object.assign(this, { box, onChange, idOf: wholeIds(shortened) });
    // The chart's own element is emptied on each redraw, so the marks lie over the whole window.
    const page = box.ownerDocument;
    this.overlay = page.body.appendChild(page.createElement("canvas"));
    this.overlay.style.cssText = "position: fixed; inset: 0; width: 100%; height: 100%; pointer-events: none";
    // In the capturing phase, to come before the chart's own panning.
    page.addEventListener("pointerdown", (event) => this.#press(event), true);
    page.addEventListener("pointermove", (event) => this.#move(event), true);
    page.addEventListener("pointerup", (event) => this.#release(event), true);
    page.addEventListener("pointercancel", () => (this.#pressed = this.#corner = null), true);
    const holdStill = (event) => this.#isBoxing && event.preventDefault();
    box.addEventListener("touchmove", holdStill, { capture: true, passive: false });
    this.#keepPainting();
  }

  get isBoxing() {
    return this.#isBoxing;
  }

  set isBoxing(isOn) {
    this.#isBoxing = isOn;
    Object.assign(this.box.style, { cursor: isOn ? "crosshair" : "", touchAction: isOn ? "none" : "" });
  }

  #press(event) {
    if (event.button !== 0 || !this.box.contains(event.target)) return;
    this.#pressed = { x: event.clientX, y: event.clientY };
    if (!this.#isBoxing) return;
    event.stopPropagation();
    event.preventDefault();
  }

  #move(event) {
    if (this.#pressed && this.#isBoxing) this.#corner = { x: event.clientX, y: event.clientY };
  }

  #release({ clientX: x, clientY: y }) {
    const start = this.#pressed;
    this.#pressed = this.#corner = null;
    if (!start) return;
    const distance = (point) => Math.hypot(point.x - x, point.y - y);
    const points = visiblePoints(this.box);
    if (distance(start) < LEAST_DRAG) {
      const [nearest] = points.filter((point) => distance(point) <= REACH).sort((a, b) => distance(a) - distance(b));
      if (nearest && !this.ids.delete(this.idOf(nearest))) this.ids.add(this.idOf(nearest));
    } else if (this.#isBoxing) {
      const isBetween = (value, one, other) => (value - one) * (value - other) <= 0;
      const inside = points.filter((point) => isBetween(point.x, start.x, x) && isBetween(point.y, start.y, y));
      for (const point of inside) this.ids.add(this.idOf(point));
    }
    this.onChange();
  }

  // Scrolling, zooming and redrawing all move the points, so the rings follow on every frame.
  #keepPainting() {
    const reportWindow = this.box.ownerDocument.defaultView;
    this.overlay.hidden = !this.ids.size && !this.#corner;
    if (!this.overlay.hidden) this.#paint(reportWindow.devicePixelRatio);
    reportWindow.requestAnimationFrame(() => this.#keepPainting());
  }

  #paint(pixelRatio) {
    const { overlay } = this;
    Object.assign(overlay, { width: overlay.clientWidth * pixelRatio, height: overlay.clientHeight * pixelRatio });
    const pen = Object.assign(overlay.getContext("2d"), { strokeStyle: COLOUR, fillStyle: `${COLOUR}18`, lineWidth: 2 });
    pen.scale(pixelRatio, pixelRatio);
    for (const { x, y } of visiblePoints(this.box).filter((point) => this.ids.has(this.idOf(point)))) {
      pen.moveTo(x + RING, y);
      pen.arc(x, y, RING, 0, 2 * Math.PI);
    }
    if (this.#corner) pen.rect(this.#pressed.x, this.#pressed.y, this.#corner.x - this.#pressed.x, this.#corner.y - this.#pressed.y);
    pen.fill();
    pen.stroke();
  }
}
