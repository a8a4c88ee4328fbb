// Panning and zooming, by mouse, touch and keyboard.

const [LEAST_ZOOM, MOST_ZOOM, MOST_FITTED] = [0.05, 6, 2.6];
const MARGIN = 44;
const CLICK_SLOP = 4;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** The point (x, y) of the graph is at the centre of the element. */
export class Camera {
  x = 0;
  y = 0;
  zoom = 1;
  width = 0;
  height = 0;
  /** Until a person moves it, it may be fitted again as the graph grows. */
  wasMoved = false;
  /** Whether the latest press was a drag, and so not a click. */
  dragged = false;
  #pointers = new Map();

  constructor(element, onMove) {
    this.element = element;
    this.onMove = onMove;
    element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    element.addEventListener("keydown", (event) => this.#key(event));
    element.addEventListener("pointermove", (event) => this.#drag(event));
    element.addEventListener("pointerdown", (event) => {
      this.dragged = false;
      this.#pointers.set(event.pointerId, this.#pointAt(event));
    });
    for (const type of ["pointerup", "pointercancel", "pointerleave"]) {
      element.addEventListener(type, (event) => this.#pointers.delete(event.pointerId));
    }
  }

  toScreen({ x, y }) {
    return {
      x: (x - this.x) * this.zoom + this.width / 2,
      y: (y - this.y) * this.zoom + this.height / 2,
    };
  }

  /** The point of the graph that is at the top left. */
  corner() {
    return { x: this.x - this.width / 2 / this.zoom, y: this.y - this.height / 2 / this.zoom };
  }

  sees({ x, y }) {
    return x > 0 && y > 0 && x < this.width && y < this.height;
  }

  /** Keeps what is shown where it is on the screen. */
  resize(width, height) {
    this.x += (width - this.width) / 2 / this.zoom;
    this.y += (height - this.height) / 2 / this.zoom;
    Object.assign(this, { width, height });
  }

  fit({ left, right, top, bottom }, most = MOST_FITTED) {
    const zoom = Math.min(
      (this.width - MARGIN) / (right - left),
      (this.height - 2 * MARGIN) / (bottom - top),
    );
    this.lookAt({ x: (left + right) / 2, y: (top + bottom) / 2 }, Math.min(zoom, most));
  }

  lookAt({ x, y }, zoom = this.zoom) {
    Object.assign(this, { x, y, zoom: limited(zoom), wasMoved: true });
    this.onMove();
  }

  /** `about` is measured from the centre, and stays still. */
  zoomBy(factor, about = { x: 0, y: 0 }) {
    const shift = 1 / this.zoom - 1 / limited(this.zoom * factor);
    this.lookAt({ x: this.x + about.x * shift, y: this.y + about.y * shift }, this.zoom * factor);
  }

  #pan(x, y) {
    this.lookAt({ x: this.x - x / this.zoom, y: this.y - y / this.zoom });
  }

  #pointAt(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return { x: event.clientX - left - this.width / 2, y: event.clientY - top - this.height / 2 };
  }

  #wheel(event) {
    event.preventDefault();
    // A touchpad's pinch arrives as a small turn of the wheel with Ctrl.
    this.zoomBy(Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002)), this.#pointAt(event));
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) this.#pan(...ARROWS[event.key].map((step) => step * 60));
    else if ("+=-".includes(event.key)) this.zoomBy(event.key === "-" ? 0.8 : 1.25);
  }

  #drag(event) {
    const from = this.#pointers.get(event.pointerId);
    if (!from) return;
    const to = this.#pointAt(event);
    const between = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    if (!this.dragged && between(from, to) < CLICK_SLOP) return;
    this.dragged = true;
    const other = [...this.#pointers.values()].find((point) => point !== from);
    if (other) this.zoomBy(between(to, other) / (between(from, other) || 1), other);
    else this.#pan(to.x - from.x, to.y - from.y);
    this.#pointers.set(event.pointerId, to);
  }
}

const limited = (zoom) => Math.max(LEAST_ZOOM, Math.min(MOST_ZOOM, zoom));
