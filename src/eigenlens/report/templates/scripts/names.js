// Places for the names of points, found again for each pair of components, width and zoom.
// charts/placement.py does the same for saved figures.
const NAME_GAPS = [6, 13, 22, 35, 50, 68, 90, 115];
const NAME_TURNS = 24;
const NAME_HEIGHT = 16;
const TOUCHING = 8; // a name farther from its point is tied to it by a line
const CLEARLY_NEARER = 5;
const ALONG_TIE = [0.1, 0.26, 0.42, 0.58, 0.74, 0.9];
// What each fault of a place costs, in pixels of distance from the point.
const [COVERING, CROSSING, DOUBTFUL] = [60, 25, 14];
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, font) {
  ruler.font = `12px ${font}`;
  return ruler.measureText(text).width;
}

function nearestInBox(point, { x, y, halfWidth }) {
  const halfHeight = NAME_HEIGHT / 2;
  return { x: clamp(point.x, x - halfWidth, x + halfWidth), y: clamp(point.y, y - halfHeight, y + halfHeight) };
}

function gapToBox(point, box) {
  const across = Math.max(Math.abs(point.x - box.x) - box.halfWidth, 0);
  const down = Math.max(Math.abs(point.y - box.y) - NAME_HEIGHT / 2, 0);
  return Math.sqrt(across * across + down * down);
}

function boxesCollide(a, b) {
  return Math.abs(a.x - b.x) < a.halfWidth + b.halfWidth && Math.abs(a.y - b.y) < NAME_HEIGHT;
}

// Whether the tie from a point to its box passes through another box.
function tieCrosses(box, other) {
  const point = box.point;
  const end = nearestInBox(point, box);
  const along = (t) => ({ x: point.x + t * (end.x - point.x), y: point.y + t * (end.y - point.y) });
  return ALONG_TIE.some((t) => gapToBox(along(t), other) === 0);
}

// The nearest free box that covers no point and, if possible, is nearer to its own point than to any other.
function bestBox(point, halfWidth, points, taken, view) {
  const [width, height, halfHeight] = [view.width(), view.height(), NAME_HEIGHT / 2];
  let best;
  for (const gap of NAME_GAPS) {
    if (best?.cost <= gap) break;
    for (let turn = 0; turn < NAME_TURNS; turn++) {
      const angle = (2 * Math.PI * turn) / NAME_TURNS;
      const [across, down] = [Math.cos(angle), Math.sin(angle)];
      const x = clamp(point.x + across * gap + clamp(2 * across, -1, 1) * halfWidth, halfWidth, width - halfWidth);
      const y = clamp(point.y + down * gap + clamp(2 * down, -1, 1) * halfHeight, halfHeight, height - halfHeight);
      const box = { x, y, halfWidth, point };
      if (taken.some((other) => boxesCollide(box, other))) continue;
      const own = gapToBox(point, box);
      const gaps = points.filter((other) => other !== point).map((other) => gapToBox(other, box));
      const covered = [own, ...gaps].filter((each) => each < 4).length;
      const isDoubtful = Math.min(...gaps) < own + CLEARLY_NEARER;
      // A doubtful name must stand back, or its tie would be too short to see.
      let cost = gap + COVERING * covered + (isDoubtful ? DOUBTFUL * (own <= TOUCHING ? 2 : 1) : 0);
      if (best?.cost <= cost) continue;
      cost += CROSSING * taken.filter((other) => tieCrosses(box, other) || tieCrosses(other, box)).length;
      if (!best || cost < best.cost) best = { ...box, cost, isTied: isDoubtful || own > TOUCHING };
    }
  }
  return best;
}

// For each name, the offsets from its point to its middle and to the end of its tie, or null if it is not shown.
function namePlaces(chart) {
  const view = chart.box.view;
  const [ix, iy] = [view.signal("ix"), view.signal("iy")];
  const points = view.signal("named").map(({ name, scores }) => {
    return { name, x: view.scale("x")(scores[ix]), y: view.scale("y")(scores[iy]) };
  });
  const inView = points.filter(({ x, y }) => x >= 0 && x <= view.width() && y >= 0 && y <= view.height());
  const taken = [];
  return points.map((point) => {
    if (!inView.includes(point)) return null;
    const box = bestBox(point, textWidth(point.name, chart.spec.config.font) / 2 + 2, inView, taken, view);
    if (!box) return null;
    taken.push(box);
    const tie = box.isTied ? nearestInBox(point, box) : point;
    return [box.x - point.x, box.y - point.y, tie.x - point.x, tie.y - point.y];
  });
}

async function placeNames(chart) {
  const view = chart.box.view;
  if (!chart.spec.params?.some(({ name }) => name === "places") || !view.signal("showNames")) return;
  await view.signal("places", namePlaces(chart)).runAsync();
}
