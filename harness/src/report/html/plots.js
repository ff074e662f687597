// A test's `error` and `time` hold one entry for a run, and two (before, after) for a comparison.
const PLOT = { width: 540, height: 270, left: 74, right: 520, top: 16, bottom: 228 };

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const short = (value) => String(Number(value.toPrecision(3)));
const percent = (share) => `${short(share * 100)}%`;

function duration(seconds) {
  const [unit, size] = [["s", 1], ["ms", 1e-3], ["µs", 1e-6]].find(([, size]) => seconds >= size * 0.9995) ?? ["ns", 1e-9];
  return `${short(seconds / size)} ${unit}`;
}

// An axis maps a value to a fraction of its length.
function linear(top, label) {
  return { at: (value) => value / top, ticks: [0, 1, 2, 3, 4].map((step) => (step * top) / 4), label };
}

function logarithmic(values, label) {
  const low = Math.floor(Math.log10(values.reduce((a, b) => Math.min(a, b))));
  const span = Math.max(1, Math.ceil(Math.log10(values.reduce((a, b) => Math.max(a, b)))) - low);
  const ticks = Array.from({ length: span + 1 }, (_, step) => 10 ** (low + step));
  return { at: (value) => (Math.log10(value) - low) / span, ticks, label };
}

const across = (fraction) => PLOT.left + fraction * (PLOT.right - PLOT.left);
const up = (fraction) => PLOT.bottom - fraction * (PLOT.bottom - PLOT.top);

function figure(caption, below, x, y, marks) {
  const grid = [svg("text", { x: across(0.5), y: PLOT.height - 6, "text-anchor": "middle" }, below)];
  for (const tick of x.ticks) {
    const place = across(x.at(tick));
    grid.push(svg("line", { x1: place, x2: place, y1: PLOT.top, y2: PLOT.bottom }));
    grid.push(svg("text", { x: place, y: PLOT.bottom + 16, "text-anchor": "middle" }, x.label(tick)));
  }
  for (const tick of y.ticks) {
    const place = up(y.at(tick));
    grid.push(svg("line", { x1: PLOT.left, x2: PLOT.right, y1: place, y2: place }));
    grid.push(svg("text", { x: PLOT.left - 8, y: place + 4, "text-anchor": "end" }, y.label(tick)));
  }
  const picture = svg("svg", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img" }, ...grid, ...marks);
  return html("figure", {}, html("figcaption", {}, caption), picture);
}

// Tests come worst first, and only the first to fall on a spot is drawn: the marks are bounded by the plot's area.
function dots(shown, place, describe, whisker) {
  const spots = new Map();
  for (const test of shown) {
    const [x, y] = place(test);
    const spot = Math.round(across(x) / 6) * 1000 + Math.round(up(y) / 6);
    if (!spots.has(spot)) spots.set(spot, [test, across(x), up(y)]);
  }
  return [...spots.values()].reverse().map(([test, cx, cy]) => {
    const mark = svg("g", { class: data.kinds[test.kind].tone }, svg("circle", { cx, cy, r: 3.5 }));
    mark.append(svg("title", {}, `${test.name}: ${describe(test)}`));
    if (whisker) {
      const [y1, y2] = whisker(test).map(up);
      mark.append(svg("line", { class: "range", x1: cx, x2: cx, y1, y2 }));
    }
    return mark;
  });
}

function beforeAndAfter(caption, shown, pair, axis) {
  const equal = svg("line", { class: "guide", x1: across(0), y1: up(0), x2: across(1), y2: up(1) });
  const marks = dots(shown, (test) => pair(test).map(axis.at), (test) => pair(test).map(axis.label).join(" → "));
  return figure(`${caption}; above the line is worse`, "before (across) against after (up)", axis, axis, [equal, ...marks]);
}

function errorPlot(shown) {
  const axis = linear(shown.reduce((top, test) => Math.max(top, ...test.error), 1), percent);
  if (data.paired) return beforeAndAfter("Share of the tolerance used", shown, (test) => test.error, axis);
  const bins = Array(20).fill(0);
  for (const test of shown) bins[Math.min(19, Math.floor(axis.at(test.error[0]) * 20))] += 1;
  const counts = linear(Math.ceil(Math.max(...bins) / 4) * 4, number);
  const bars = bins.map((count, bin) => {
    const y = up(counts.at(count));
    const shape = { class: "news", x: across(bin / 20) + 1, width: 21, y, height: PLOT.bottom - y };
    return svg("rect", shape, svg("title", {}, `${number(count)} tests`));
  });
  return figure("Tests by their largest error", "share of the tolerance used", axis, counts, bars);
}

function timePlot(shown) {
  const least = shown.reduce((least, { time }) => Math.min(least, time[0][0], time.at(-1)[0]), Infinity);
  const most = shown.reduce((most, { time }) => Math.max(most, time[0][2], time.at(-1)[2]), 0);
  const axis = logarithmic([least, most], duration);
  if (data.paired) return beforeAndAfter("Median time", shown, ({ time }) => [time[0][1], time[1][1]], axis);
  const median = (test) => test.time[0][1];
  shown.toSorted((a, b) => median(a) - median(b)).forEach((test, rank) => (test.rank = rank));
  const marks = dots(
    shown,
    (test) => [(test.rank + 0.5) / shown.length, axis.at(median(test))],
    (test) => duration(median(test)),
    ({ time: [[low, , high]] }) => [axis.at(low), axis.at(high)],
  );
  return figure("Median time, with the samples' spread", "timed tests, quickest first", { ticks: [] }, axis, marks);
}

function histogram([caption, bins]) {
  const counts = logarithmic([1, ...bins.map(([, count]) => count * 1.01)], (count) => (count < 1e4 ? number(count) : count.toExponential(0)));
  const width = (PLOT.right - PLOT.left) / bins.length;
  const marks = bins.flatMap(([label, count], bin) => {
    const [x, y] = [PLOT.left + bin * width, Math.min(up(counts.at(count)), PLOT.bottom - 2)];
    const shape = { class: "news", x: x + width * 0.1, width: width * 0.8, y, height: PLOT.bottom - y };
    const bar = svg("rect", shape, svg("title", {}, `${label}: ${number(count)} inputs`));
    const labelled = bin % Math.ceil(bins.length / 7) === 0;
    return labelled ? [bar, svg("text", { x: x + width / 2, y: PLOT.bottom + 16, "text-anchor": "middle" }, label)] : [bar];
  });
  return figure(caption, "error", { ticks: [] }, counts, marks);
}

function plots(shown) {
  const sides = data.paired ? 2 : 1;
  const withError = shown.filter((test) => test.error?.length === sides);
  const timed = shown.filter((test) => test.time?.length === sides && test.time.every((spread) => spread[0] > 0));
  return [withError.length && errorPlot(withError), timed.length && timePlot(timed)].filter(Boolean);
}
