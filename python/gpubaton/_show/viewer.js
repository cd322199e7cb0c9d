// A viewer draws a live view's pictures, with zoom and pan, and sends the user's input back. live.py is the other end.

const BUTTONS = { mouse_left: 1, mouse_right: 2, mouse_middle: 4 };
const KEY = /^(?:Key|Digit|Arrow)(.+)$|^(Space|Enter|Tab|Backspace)$|^(Shift|Control|Alt)(?:Left|Right)$/;
const ZOOM_FOR_A_NOTCH = 1.25;

function add(parent, tag, style, properties = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  element.style.cssText = style;
  return parent.appendChild(element);
}

export class Viewer {
  // The view is null while the picture fits the canvas. Otherwise it has a scale, and the corner's place.
  view = null;
  bitmap = null;
  header = {};
  received = 0;
  drawn = 0;
  isPaused = false;
  wantsToSave = false;
  held = new Set();
  place = { x: 0, y: 0 };

  constructor(parent, height, send) {
    this.send = send;
    const colours = "background: #1c1c1e; color: #e8e8e8; font: 13px sans-serif";
    this.root = add(parent, "div", `display: flex; flex-direction: column; height: ${height}; ${colours}`);
    const bar = add(
      this.root,
      "div",
      "display: flex; gap: 8px; align-items: center; padding: 6px; white-space: nowrap",
    );
    bar.onclick = () => this.canvas.focus({ preventScroll: true }); // The keys go to the canvas.
    this.title = add(bar, "b", "max-width: 30%; overflow: hidden; text-overflow: ellipsis");
    this.pause = add(bar, "button", "", { textContent: "Pause", onclick: () => this.setPaused(!this.isPaused) });
    add(bar, "button", "", { textContent: "Fit", onclick: () => this.fit() });
    add(bar, "button", "", { textContent: "Save", onclick: () => this.save() });
    this.notice = add(bar, "i", "color: #fb4");
    this.steering = add(bar, "label", "display: none", { title: "The mouse and the keys go to the program." });
    this.steers = add(this.steering, "input", "", { type: "checkbox", checked: true });
    this.steering.append(" Steer");
    this.status = add(bar, "span", "color: #aaa", { textContent: "Waiting for a picture" });
    this.value = add(bar, "output", "margin-left: auto; font-family: monospace; overflow: hidden");
    this.canvas = add(this.root, "canvas", "flex: 1; min-height: 0; width: 100%; outline: none; touch-action: none");
    this.canvas.tabIndex = 0;
    this.canvas.dataset.lmSuppressShortcuts = "true"; // JupyterLab would take the keys for its own commands.
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    for (const type of ["pointerdown", "pointerup", "pointermove"])
      this.canvas.addEventListener(type, (event) => this.point(event));
    for (const type of ["keydown", "keyup"]) this.canvas.addEventListener(type, (event) => this.type(event));
    this.canvas.addEventListener("wheel", (event) => this.turn(event), { passive: false });
    this.canvas.addEventListener("pointerleave", () => this.probe(null));
    this.canvas.addEventListener("blur", () => {
      for (const name of this.held) this.press(name, false);
    });
    this.canvas.addEventListener("contextmenu", (event) => {
      if (!this.isSteering) return;
      event.preventDefault();
      event.stopPropagation();
    });
  }

  get isSteering() {
    return Boolean(this.header.is_steered) && this.steers.checked;
  }

  // Two pictures may be on their way, which hides a distant server's delay.
  start() {
    this.send({ type: "next" });
    this.send({ type: "next" });
  }

  stop() {
    this.hasEnded = this.pause.disabled = true;
    this.status.textContent = "The view has ended";
  }

  async receive(header, bytes) {
    // A hidden tab gets no animation frames, and so asks for nothing.
    const askAgain = () => header.was_asked && requestAnimationFrame(() => this.send({ type: "next" }));
    // The program may not have heard of the pause yet.
    if (header.type === "picture" && this.isPaused && !header.is_paused) return askAgain();
    this.value.textContent = this.cursor ? header.value : "";
    this.notice.textContent = header.notice;
    if (header.type !== "picture") return;
    const number = ++this.received;
    const blob = new Blob([bytes], { type: header.is_exact ? "image/png" : "image/jpeg" });
    const bitmap = await createImageBitmap(blob, { colorSpaceConversion: "none" });
    askAgain();
    if (number < this.drawn) return bitmap.close();
    if (bitmap.width !== this.bitmap?.width || bitmap.height !== this.bitmap?.height) this.view = null;
    this.bitmap?.close();
    Object.assign(this, { bitmap, blob, header, drawn: number });
    this.title.textContent = header.title;
    this.steering.style.display = header.is_steered ? "" : "none";
    if (!this.hasEnded)
      this.status.textContent = `${bitmap.width} × ${bitmap.height}, ${header.is_exact ? "exact" : "JPEG"}`;
    this.draw();
    if (this.wantsToSave && header.is_exact) this.save();
  }

  currentView() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const scale = Math.min(width / this.bitmap.width, height / this.bitmap.height);
    const [left, top] = [(width - scale * this.bitmap.width) / 2, (height - scale * this.bitmap.height) / 2];
    return this.view ?? { scale, left, top };
  }

  draw() {
    if (!this.bitmap) return;
    const { scale, left, top } = this.currentView();
    this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
    this.canvas.height = this.canvas.clientHeight * devicePixelRatio;
    const context = this.canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.imageSmoothingEnabled = scale * devicePixelRatio < 1;
    context.imageSmoothingQuality = "high";
    context.drawImage(this.bitmap, left, top, scale * this.bitmap.width, scale * this.bitmap.height);
    if (this.cursor && this.last) this.locate(this.last);
  }

  fit() {
    this.view = null;
    this.draw();
  }

  setPaused(isPaused) {
    this.isPaused = isPaused;
    this.pause.textContent = isPaused ? "Resume" : "Pause";
    this.send({ type: isPaused ? "pause" : "resume" });
  }

  // A pause brings the exact picture, which is the one to save. A notebook that cannot hear it gives the JPEG.
  save() {
    if (!this.bitmap) return;
    const resumes = this.wantsToSave === "and resume";
    this.wantsToSave = false;
    if (!this.header.is_exact && !this.hasEnded && this.header.was_asked) {
      this.wantsToSave = this.isPaused && !resumes ? "only" : "and resume";
      return this.setPaused(true);
    }
    const href = URL.createObjectURL(this.blob);
    const download = `${this.header.title}.${this.header.is_exact ? "png" : "jpg"}`;
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
    if (resumes) this.setPaused(false);
  }

  probe(cursor) {
    if (cursor?.x === this.cursor?.x && cursor?.y === this.cursor?.y) return;
    this.cursor = cursor;
    if (!cursor) this.value.textContent = "";
    this.send({ type: "probe", ...cursor });
  }

  input(kind, more) {
    this.send({ type: "input", kind, ...this.place, ...more });
  }

  press(name, isDown) {
    if (this.held.has(name) === isDown) return;
    this.held[isDown ? "add" : "delete"](name);
    this.input(isDown ? "press" : "release", { name });
  }

  locate({ offsetX, offsetY }) {
    const { scale, left, top } = this.currentView();
    const [x, y] = [(offsetX - left) / scale, (offsetY - top) / scale];
    this.place = { x: x * this.header.shrink, y: y * this.header.shrink };
    this.probe({ x: Math.floor(x), y: Math.floor(y) });
  }

  point(event) {
    if (!this.bitmap) return;
    const { scale, left, top } = this.currentView();
    this.locate(event);
    if (event.type === "pointerdown") this.canvas.setPointerCapture(event.pointerId);
    if (event.type === "pointerup") this.canvas.focus({ preventScroll: true }); // A notebook has just taken the focus.
    if (this.isSteering) {
      if (event.type === "pointermove") this.input("move");
      for (const [name, bit] of Object.entries(BUTTONS)) this.press(name, Boolean(event.buttons & bit));
    } else if (event.type === "pointermove" && event.buttons & 1 && this.last) {
      this.view = {
        scale,
        left: left + event.offsetX - this.last.offsetX,
        top: top + event.offsetY - this.last.offsetY,
      };
      this.draw();
    }
    this.last = { offsetX: event.offsetX, offsetY: event.offsetY };
  }

  turn(event) {
    if (!this.bitmap) return;
    event.preventDefault();
    const amount = -event.deltaY / (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 120 : 3);
    if (this.isSteering) return this.input("scroll", { amount });
    const { scale, left, top } = this.currentView();
    const factor = Math.min(Math.max(scale * ZOOM_FOR_A_NOTCH ** amount, 1 / 64), 256) / scale;
    const [x, y] = [event.offsetX, event.offsetY];
    this.view = { scale: scale * factor, left: x + (left - x) * factor, top: y + (top - y) * factor };
    this.draw();
  }

  type(event) {
    const name = KEY.exec(event.code)?.slice(1).find(Boolean).toLowerCase();
    if (!name || !this.isSteering || event.metaKey) return;
    if (!event.ctrlKey) event.preventDefault();
    event.stopPropagation();
    this.press(name, event.type === "keydown");
  }
}
