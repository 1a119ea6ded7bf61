// What moving a chart means: the plane of scores is panned and zoomed, and the box of three components is turned.
const MOST_MAGNIFIED = 1e4;
const LEAST_MAGNIFIED = 0.2;
const DEGREES_PER_PIXEL = 0.5;

// The parameter `focus` is the middle of the view and its units per pixel, or empty for the whole plane.
function planeMotion(chart) {
  const signal = (name) => chart.box.view.signal(name);
  const current = () => (chart.settings.focus?.length ? chart.settings.focus : signal("whole"));
  const look = (focus) => {
    chart.box.classList.toggle("zoomed", focus.length > 0 && focus[2] < 0.99 * signal("whole")[2]);
    return update(chart, { focus });
  };
  return {
    look,
    reset: () => look([]),
    move(dx, dy) {
      const [x, y, unit] = current();
      look([x - dx * unit, y + dy * unit, unit]);
    },
    zoom(factor, about) {
      const [x, y, unit] = current();
      const wholeUnit = signal("whole")[2];
      const next = clamp(unit / factor, wholeUnit / MOST_MAGNIFIED, wholeUnit / LEAST_MAGNIFIED);
      const [dx, dy] = about ? [about.x - signal("width") / 2, about.y - signal("height") / 2] : [0, 0];
      look([x + dx * (unit - next), y - dy * (unit - next), next]);
    },
  };
}

function boxMotion(chart) {
  return {
    move(dx, dy) {
      const now = (name) => chart.settings[name] ?? chart.box.view.signal(name);
      const turn = now("turn") - dx * DEGREES_PER_PIXEL;
      const angles = {
        turn: turn - 360 * Math.round(turn / 360),
        tilt: clamp(now("tilt") + dy * DEGREES_PER_PIXEL, 0, 80),
      };
      for (const slider of chart.box.previousElementSibling.querySelectorAll("[type=range]")) {
        slider.value = angles[slider.name];
      }
      update(chart, angles);
    },
  };
}

function motionOf(chart) {
  return { plane: planeMotion, box: boxMotion }[chart.spec.usermeta.motion]?.(chart);
}
