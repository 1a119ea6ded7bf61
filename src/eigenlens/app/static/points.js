// Where the score chart's samples are, in the pixels of the report's window.

function symbols(mark, left, top) {
  if (mark.marktype === "group") {
    return mark.items.flatMap((group) => group.items.flatMap((inner) => symbols(inner, left + (group.x ?? 0), top + (group.y ?? 0))));
  }
  if (mark.marktype !== "symbol" || mark.role !== "mark") return [];
  return mark.items.filter(({ datum }) => datum?.id != null).map(({ x, y, datum }) => ({ x: left + x, y: top + y, datum }));
}

// Those that zooming has left in view.
export function visiblePoints(box) {
  const { view } = box;
  const picture = box.querySelector("svg, canvas");
  if (!view || !picture) return [];
  const frame = picture.getBoundingClientRect();
  const drawnWidth = picture.viewBox?.baseVal.width || parseFloat(picture.style.width) || frame.width;
  const scale = frame.width / drawnWidth;
  const [left, top] = view.origin();
  const padding = view.padding();
  return symbols(view.scenegraph().root, 0, 0)
    .filter(({ x, y }) => x >= 0 && x <= view.width() && y >= 0 && y <= view.height())
    .map(({ x, y, datum }) => ({
      x: frame.left + scale * (padding.left + left + x),
      y: frame.top + scale * (padding.top + top + y),
      datum,
    }));
}

// Gives a function from a point to its whole id. Points that share a shortened id differ in their scores.
export function wholeIds(shortened) {
  const byShown = new Map(shortened.map(({ shown }) => [shown, []]));
  for (const sample of shortened) byShown.get(sample.shown).push(sample);
  const known = new WeakMap();

  function lookUp(datum) {
    const distance = ({ scores }) => Math.hypot(...scores.map((score, at) => score - datum.scores[at]));
    const samples = byShown.get(datum.id) ?? [];
    const nearest = samples.reduce((best, sample) => (distance(sample) < distance(best) ? sample : best), samples[0]);
    // An id of just the greatest length is not shortened, and may still be the start of others.
    return nearest && distance(nearest) <= 1e-3 * Math.hypot(...nearest.scores) ? nearest.id : datum.id;
  }

  return ({ datum }) => {
    if (!known.has(datum)) known.set(datum, lookUp(datum));
    return known.get(datum);
  };
}
