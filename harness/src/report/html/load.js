// A soak's readings over time, and a map of the units that it reached.
const UNITS_IN_SM = 4;
const SMS_IN_ROW = 16;
const SM_SIDE = 33;

// Four round steps that reach `top`.
function roundAxis(top, label) {
  const size = 10 ** Math.floor(Math.log10(Math.max(top, 4) / 4));
  return linear(4 * size * [1, 2, 2.5, 5, 10].find((step) => 4 * size * step >= top), label);
}

// `series` holds each line's name, and how to get its value from a reading. A throttled reading is marked.
function overTime(caption, unit, readings, series) {
  const seconds = (reading) => (reading.milliseconds - readings[0][1].milliseconds) / 1000;
  const lines = series.map(([name, value]) => [name, value, readings.filter(([, reading]) => value(reading) != null)]);
  const values = lines.flatMap(([, value, known]) => known.map(([, reading]) => value(reading)));
  if (values.length === 0) return [];
  const x = roundAxis(seconds(readings.at(-1)[1]), number);
  const y = roundAxis(Math.max(...values), (value) => `${number(value)} ${unit}`);
  const marks = lines.flatMap(([name, value, known]) => {
    const place = (reading) => [across(x.at(seconds(reading))), up(y.at(value(reading)))];
    const dot = ([test, reading]) => {
      const [cx, cy] = place(reading);
      const reasons = reading.throttle?.length ? `, throttled by ${reading.throttle.join(", ")}` : "";
      const title = svg("title", {}, `${test}: ${name} ${y.label(value(reading))}${reasons}`);
      return svg("circle", { class: reasons ? "warning" : "news", cx, cy, r: 2 }, title);
    };
    return [svg("polyline", { points: known.map(([, reading]) => place(reading)).join(" ") }), ...known.map(dot)];
  });
  return [figure(caption, "seconds", x, y, marks)];
}

// Each SM is a square of four units. The more one has verified, the deeper its colour.
function unitMap({ summary, units }) {
  const most = Math.max(...units.map(([, , results]) => results));
  const side = SM_SIDE / 2 - 2.5;
  const squares = units.map(([unit, name, results, isFaulty]) => {
    const sm = Math.floor(unit / UNITS_IN_SM);
    const x = (sm % SMS_IN_ROW) * SM_SIDE + (unit % 2) * (side + 1);
    const y = Math.floor(sm / SMS_IN_ROW) * SM_SIDE + (Math.floor(unit / 2) % 2) * (side + 1);
    const [tone, text] = isFaulty
      ? ["bad", "gave a wrong result"]
      : results
        ? ["good", `verified ${results.toExponential(1)} results`]
        : ["warning", "was never reached"];
    const opacity = tone === "good" ? 0.25 + (0.55 * results) / most : 1;
    return svg("rect", { class: tone, x, y, width: side, height: side, opacity }, svg("title", {}, `${name} ${text}`));
  });
  const rows = Math.floor(units.at(-1)[0] / UNITS_IN_SM / SMS_IN_ROW) + 1;
  const picture = svg("svg", { viewBox: `0 0 ${PLOT.width} ${rows * SM_SIDE}`, role: "img" }, ...squares);
  return html("figure", { class: "units" }, html("figcaption", {}, summary), picture);
}

function loadFigures({ device, readings, maps }) {
  const clocks = [...new Set(readings.flatMap(([, reading]) => Object.keys(reading.clocks)))];
  return [
    html("h3", {}, device),
    ...maps.map(unitMap),
    ...overTime("Power; amber where the clocks were held down", "W", readings, [["power", (it) => it.watts]]),
    ...overTime("Temperature", "°C", readings, [["temperature", (it) => it.celsius]]),
    ...overTime(`Clocks: ${clocks.join(", ")}`, "MHz", readings, clocks.map((name) => [name, (it) => it.clocks[name]])),
  ];
}

