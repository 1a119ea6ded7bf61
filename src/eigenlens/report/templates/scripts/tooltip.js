// The hover text of the mark nearest to a mouse or a tap. Vega's own needs an exact hit, which a finger seldom makes.
const MOUSE_REACH = 4; // pixels
const FINGER_REACH = 22;
const tooltip = document.getElementById("tooltip");
let tooltipScroll;

// Where an event lies in the plotting area, in the chart's pixels. The picture may be shrunk to fit the page.
function plotPoint(box, { clientX, clientY }) {
  const picture = box.querySelector("svg, canvas").getBoundingClientRect();
  const shrinking = picture.width / pictureWidth(box);
  const [left, top] = box.view.origin();
  const padding = box.view.padding();
  return {
    x: (clientX - picture.left) / shrinking - left - padding.left,
    y: (clientY - picture.top) / shrinking - top - padding.top,
  };
}

function pictureWidth(box) {
  const picture = box.querySelector("svg, canvas");
  return picture.getAttribute("width") / (picture.matches("canvas") ? devicePixelRatio : 1);
}

function itemsWithText(mark) {
  if (mark.marktype === "group") return mark.items.flatMap((group) => group.items.flatMap(itemsWithText));
  return mark.items.filter((item) => item.tooltip && !item.bounds.empty());
}

function nearestItem(view, { x, y }, reach) {
  let nearest;
  let least = Infinity;
  for (const item of itemsWithText(view.scenegraph().root)) {
    const isOutside = item.x < 0 || item.x > view.width() || item.y < 0 || item.y > view.height();
    const { x1, x2, y1, y2 } = item.bounds;
    const gap = Math.hypot(x - clamp(x, x1, x2), y - clamp(y, y1, y2));
    if (gap > reach || (item.mark.clip && isOutside)) continue;
    // Among marks that overlap, the nearest middle decides.
    const distance = gap + Math.hypot(x - (x1 + x2) / 2, y - (y1 + y2) / 2) / 1000;
    if (distance <= least) [nearest, least] = [item, distance];
  }
  return nearest;
}

function showTooltip(box, event) {
  if (!("drawn" in box.dataset)) return;
  const isFinger = event.pointerType === "touch";
  const text = nearestItem(box.view, plotPoint(box, event), isFinger ? FINGER_REACH : MOUSE_REACH)?.tooltip;
  tooltip.hidden = !text;
  if (!text) return;
  const rows = typeof text === "object" ? Object.entries(text) : [[text]];
  const row = (cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, String(cell ?? "–"))));
  tooltip.replaceChildren(...rows.map(row));
  tooltip.style.left = 0; // or its last place would limit its width
  const above = event.clientY - tooltip.offsetHeight - FINGER_REACH; // where the hand does not cover it
  const top = isFinger && above > 0 ? above : event.clientY + 14;
  tooltip.style.left = `${clamp(event.clientX + 14, 0, innerWidth - tooltip.offsetWidth - 4)}px`;
  tooltip.style.top = `${clamp(top, 0, innerHeight - tooltip.offsetHeight - 4)}px`;
  tooltipScroll = scrollY;
}

function hideTooltip() {
  tooltip.hidden = true;
}

addEventListener("pointerdown", hideTooltip, { capture: true });
addEventListener("keydown", hideTooltip);
addEventListener("scroll", () => scrollY === tooltipScroll || hideTooltip());
