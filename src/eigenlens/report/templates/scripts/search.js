// Find id: rings the rows that match, says how many there are, and moves the view to them.
const RINGED_MATCHES = 20;
const MAGNIFIED_ON_MATCH = 2.5; // at most, so that the neighbours stay in view

// The rows whose id holds the text: the id itself, then those that start with it, then the others.
function matchingRows(points, text) {
  const sought = text.toLowerCase();
  const rank = ({ id }) => {
    const lower = id.toLowerCase();
    return [id === text, lower === sought, lower.startsWith(sought), true].indexOf(true);
  };
  const matches = points.filter(({ id, scores }) => scores[0] !== null && id.toLowerCase().includes(sought));
  return matches.sort((a, b) => rank(a) - rank(b));
}

function crc32(text) {
  let sum = ~0;
  for (const byte of new TextEncoder().encode(text)) {
    sum ^= byte;
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0);
  }
  return ~sum >>> 0;
}

// `roll` is described in roll.py.
function isOnRoll(roll, text) {
  if (/^[1-9]\d*$/.test(text) && roll.runs.some(([first, last]) => first <= +text && +text <= last)) return true;
  roll.sums ??= new Uint32Array(Uint8Array.from(atob(roll.checksums), (byte) => byte.charCodeAt(0)).buffer);
  return roll.sums.includes(crc32(text.toLowerCase()));
}

function searchVerdict(roll, text, matches, hasExact) {
  const count = matches.length;
  const sentences = [];
  if (!hasExact && isOnRoll(roll, text)) sentences.push(say("not_drawn", { id: text }));
  else if (!hasExact && !roll.is_complete) sentences.push(say("perhaps_not_drawn", { id: text }));
  if (count || !sentences.length) sentences.push(say(hasExact && count > 1 ? "matches_exact" : "matches", { count }));
  if (count > RINGED_MATCHES) sentences.push(say("ringed", { count: RINGED_MATCHES }));
  return sentences.join(" ");
}

function focusOn(view, rows) {
  const wholeUnit = view.signal("whole")[2];
  const [across, up] = ["ix", "iy"].map((axis) => {
    const scores = rows.map((row) => row.scores[view.signal(axis)]);
    const [low, high] = [Math.min(...scores), Math.max(...scores)];
    return { middle: (low + high) / 2, span: high - low };
  });
  const unit = 1.4 * Math.max(across.span / view.width(), up.span / view.height());
  return unit >= wholeUnit ? [] : [across.middle, up.middle, Math.max(unit, wholeUnit / MAGNIFIED_ON_MATCH)];
}

function search(chart, typed, roll, status) {
  const text = typed.trim();
  const matches = text ? matchingRows(datasets[chart.spec.datasets.points], text) : [];
  const exact = matches.slice(0, 1).filter(({ id }) => id.toLowerCase() === text.toLowerCase());
  status.textContent = text && searchVerdict(roll, text, matches, exact.length > 0);
  const found = matches.slice(0, RINGED_MATCHES).map(({ id }) => id);
  update(chart, { search: matches.length ? text : "", found });
  chart.motion.look(matches.length ? focusOn(chart.box.view, exact.length ? exact : matches) : []);
}
