// Mouse, fingers and keys on a chart, turned into taps and into `move(dx, dy)`, `zoom(factor, about)` and `reset()`.
const LEAST_DRAG = 6; // pixels; a press that moves less is a tap
const KEY_STEP = 40;
const ZOOM_STEP = 1.5;
const ARROW_KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

function middleAndSpan(pointers) {
  const [first, second = first] = pointers.values();
  return {
    clientX: (first.clientX + second.clientX) / 2,
    clientY: (first.clientY + second.clientY) / 2,
    span: Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY),
  };
}

// `motion` is undefined for a chart that stands still.
function watchPointers(box, motion) {
  const pointers = new Map();
  let isDragging = false;

  box.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    if (event.isPrimary) pointers.clear();
    pointers.set(event.pointerId, event);
    isDragging = pointers.size > 1;
  });
  box.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse" && !event.buttons) pointers.clear(); // it was let go outside the frame
    if (!pointers.has(event.pointerId)) return showTooltip(box, event);
    if (!motion || !("drawn" in box.dataset)) return;
    const before = middleAndSpan(pointers);
    if (!isDragging) {
      const across = Math.abs(event.clientX - before.clientX);
      const down = Math.abs(event.clientY - before.clientY);
      const isScrolling = event.pointerType === "touch" && down > across && !box.matches(".zoomed");
      if (isScrolling || Math.hypot(across, down) < LEAST_DRAG) return;
      isDragging = true;
    }
    box.setPointerCapture(event.pointerId); // the mark under the pointer may be drawn anew
    pointers.set(event.pointerId, event);
    const after = middleAndSpan(pointers);
    motion.move(after.clientX - before.clientX, after.clientY - before.clientY);
    if (before.span && after.span) motion.zoom?.(after.span / before.span, plotPoint(box, after));
  });
  addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && !isDragging) showTooltip(box, event);
  });
  // The browser has taken the gesture, to scroll.
  addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  box.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hideTooltip());
}

function watchKeys(box, motion) {
  box.tabIndex = 0;
  box.addEventListener("keydown", (event) => {
    if (!box.view || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROW_KEYS) motion.move(...ARROW_KEYS[event.key].map((way) => way * KEY_STEP));
    else if (motion.zoom && ["+", "="].includes(event.key)) motion.zoom(ZOOM_STEP);
    else if (motion.zoom && event.key === "-") motion.zoom(1 / ZOOM_STEP);
    else if (motion.reset && event.key === "0") motion.reset();
    else return;
    event.preventDefault();
  });
}

function watchZooming(box, motion) {
  const onWheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // a bare wheel goes on scrolling the page
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 16 : 1);
    if ("drawn" in box.dataset) motion.zoom(1.002 ** -pixels, plotPoint(box, event));
  };
  const keepPinch = (event) => event.touches.length > 1 && event.cancelable && event.preventDefault();
  box.addEventListener("wheel", onWheel, { passive: false });
  box.addEventListener("touchstart", keepPinch, { passive: false });
  box.addEventListener("touchmove", keepPinch, { passive: false });
  box.addEventListener("dblclick", motion.reset);
}

function watchGestures(box, motion) {
  watchPointers(box, motion);
  if (!motion) return;
  box.classList.add("movable");
  watchKeys(box, motion);
  if (motion.zoom) watchZooming(box, motion);
}
