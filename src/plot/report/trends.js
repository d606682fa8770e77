// Each parameter against a key.

const SIZE = { width: 420, height: 240 };
const FRAME = { left: 76, right: 408, top: 24, bottom: 200 };
const MOST_ERROR_BARS = 2000;
const allRows = [...report.order].reverse(); // so that doubtful points lie on top

// A key of numbers is its own axis, and a pair NAME_lo, NAME_hi gives its middle. Texts go by their ranks.
function axisOf(key) {
  if (!key) return { name: "row", at: (row) => row };
  const stem = key.name.replace(/_lo$/, "");
  const upper = keys.find((other) => other.name === stem + "_hi" && stem !== key.name) ?? key;
  const isFinite = (column) => column.texts.every((text) => text !== "" && Number.isFinite(Number(text)));
  if (isFinite(key) && isFinite(upper)) {
    const at = (row) => (Number(textOf(key, row)) + Number(textOf(upper, row))) / 2;
    return { name: upper === key ? key.name : stem, at };
  }
  const ranks = ranksOf(key);
  const labels = [];
  ranks.forEach((rank, place) => (labels[rank] = key.texts[place]));
  return { name: key.name, at: (row) => ranks[key.places[row]], labels };
}

function rangeOf(values) {
  const lo = values.reduce((a, b) => Math.min(a, b), Infinity);
  const hi = values.reduce((a, b) => Math.max(a, b), -Infinity);
  const margin = 0.06 * (hi - lo || Math.abs(lo) || 1);
  return values.length ? [lo - margin, hi + margin] : [0, 1];
}

function ticksOf([lo, hi], leastStep = 0) {
  const power = 10 ** Math.floor(Math.log10((hi - lo) / 5));
  const step = Math.max([1, 2, 5, 10].find((factor) => factor * power >= (hi - lo) / 5) * power, leastStep);
  const first = Math.ceil(lo / step);
  const count = Math.min(Math.floor(hi / step) - first + 1, 6);
  return Array.from({ length: count }, (_, i) => Number(((first + i) * step).toPrecision(15)));
}

const scaleOf = ([lo, hi], from, to) => (value) =>
  from + (to - from) * Math.min(Math.max((value - lo) / (hi - lo), 0), 1);

function drawAxes(pen, column, axis, ranges, x, y) {
  pen.font = "11px Helvetica, Arial, sans-serif";
  pen.fillStyle = pen.strokeStyle = "#1c1f24";
  pen.strokeRect(FRAME.left, FRAME.top, FRAME.right - FRAME.left, FRAME.bottom - FRAME.top);
  pen.textAlign = "right";
  for (const tick of ticksOf(ranges.y)) {
    pen.fillRect(FRAME.left - 4, y(tick), 4, 1);
    pen.fillText(tick, FRAME.left - 7, y(tick) + 4, FRAME.left - 9);
  }
  pen.textAlign = "center";
  for (const tick of ticksOf(ranges.x, axis.labels ? 1 : 0)) {
    pen.fillRect(x(tick), FRAME.bottom, 1, 4);
    pen.fillText(axis.labels ? (axis.labels[tick] ?? "").slice(0, 12) : tick, x(tick), FRAME.bottom + 16, 64);
  }
  pen.font = "13px Helvetica, Arial, sans-serif";
  pen.fillText(axis.name, (FRAME.left + FRAME.right) / 2, FRAME.bottom + 34, FRAME.right - FRAME.left);
  pen.textAlign = "left";
  pen.fillText(column.name, FRAME.left, FRAME.top - 8, FRAME.right - FRAME.left);
}

// The sound fits set the scale, since one that has failed may lie anywhere.
function trendOf(column, axis, places) {
  const values = column.numbers;
  const rows = allRows.filter((row) => values[row] !== null);
  const sound = rows.filter((row) => !doubtful.has(row));
  const errorAt = (row) => (rows.length <= MOST_ERROR_BARS ? (errorsOf(column).numbers[row] ?? 0) : 0);
  const ends = (sound.length ? sound : rows).flatMap((row) => [values[row] - errorAt(row), values[row] + errorAt(row)]);
  const ranges = { x: rangeOf(places), y: rangeOf(ends) };
  const x = scaleOf(ranges.x, FRAME.left, FRAME.right);
  const y = scaleOf(ranges.y, FRAME.bottom, FRAME.top);

  const canvas = element("canvas", `${column.name} against ${axis.name}`);
  Object.assign(canvas, { width: SIZE.width * devicePixelRatio, height: SIZE.height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const dot = rows.length <= MOST_ERROR_BARS ? 4 : 1;
  for (const row of rows) {
    const [left, value, error] = [x(places[row]), values[row], errorAt(row)];
    const size = doubtful.has(row) ? Math.max(dot, 3) : dot;
    pen.fillStyle = doubtful.has(row) ? "#d1361f" : "#1558b0";
    if (error) pen.fillRect(left - 0.3, y(value + error), 0.6, y(value - error) - y(value + error));
    pen.fillRect(left - size / 2, y(value) - size / 2, size, size);
  }
  drawAxes(pen, column, axis, ranges, x, y);
  canvas.onclick = (event) => {
    const distance = (row) => Math.hypot(x(places[row]) - event.offsetX, y(values[row]) - event.offsetY);
    if (rows.length) choose(rows.reduce((a, b) => (distance(b) <= distance(a) ? b : a)));
  };
  return canvas;
}

// One plot at a time, so that the table answers in between.
async function drawTrends() {
  const choice = byId("key").value;
  const axis = axisOf(keys[choice]);
  const places = report.order.map((_, row) => axis.at(row));
  byId("trends").replaceChildren();
  for (const column of shown.filter((own) => own.numbers && errorsOf(own)?.numbers?.some((error) => error > 0))) {
    await new Promise((resume) => setTimeout(resume));
    if (byId("key").value !== choice) return;
    byId("trends").append(trendOf(column, axis, places));
  }
}

keys.forEach((key, place) => {
  const isUpperEdge = key.name.endsWith("_hi") && keys[place - 1]?.name === key.name.replace(/_hi$/, "_lo");
  if (!isUpperEdge) byId("key").append(new Option(key.name.replace(/_lo$/, ""), place));
});
byId("key").append(new Option("row", -1));
byId("key").onchange = drawTrends;
document.addEventListener("DOMContentLoaded", drawTrends);
