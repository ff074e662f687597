// Everything from the run reaches the page as text nodes or attribute values, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const badge = (kind, text) => html("span", { class: `badge ${data.kinds[kind].tone}` }, text);

// Kinds come worst first, so sorting by kind puts what matters on top.
const tests = data.tests
  .map(([inCase, variant, column, kind, { notes, error, time, pictures, histograms }]) => {
    const name = `${data.cases[inCase]}::${variant && `${variant}::`}${data.columns[column]}`;
    return { inCase, column, kind, name, notes, error, time, pictures, histograms };
  })
  .sort((a, b) => a.kind - b.kind || a.inCase - b.inCase);
const lowerTexts = data.texts.map((text) => text.toLowerCase());
const chosenKinds = new Set();
let chosenCase = null;
let pendingPlots;

function matching() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const column = byId("device").selectedIndex - 1;
  const mentions = (test, word) =>
    (test.lowerName ??= test.name.toLowerCase()).includes(word) ||
    test.notes?.some(([, text]) => lowerTexts[text].includes(word));
  return tests.filter(
    (test) =>
      (chosenKinds.size === 0 || chosenKinds.has(test.kind)) &&
      (column < 0 || test.column === column) &&
      (chosenCase === null || test.inCase === chosenCase) &&
      words.every((word) => mentions(test, word)),
  );
}

// Draws one page of the items and offers the next, so the document stays small however large the run.
function paged(container, button, items, size, draw) {
  let drawn = 0;
  button.onclick = () => {
    container.append(...items.slice(drawn, drawn + size).map((item, index) => draw(item, drawn + index)));
    drawn += size;
    size *= 2;
    button.hidden = drawn >= items.length;
    button.textContent = `Show more (${number(items.length - drawn)} left)`;
  };
  container.replaceChildren();
  button.onclick();
}

function drawMatrix(shown) {
  const rows = new Map();
  for (const { inCase, column, kind } of shown) {
    if (!rows.has(inCase)) rows.set(inCase, []);
    const counts = (rows.get(inCase)[column] ??= []);
    counts[kind] = (counts[kind] ?? 0) + 1;
  }
  const columns = [...new Set(shown.map((test) => test.column))].sort((a, b) => a - b);
  byId("columns").replaceChildren(
    html("th", {}, "Case"),
    ...columns.map((column) => html("th", {}, data.columns[column])),
  );
  const label = (count, kind) => (count > 1 ? `${number(count)} ` : "") + data.kinds[kind].name;
  const cell = (counts = []) => html("td", {}, ...counts.flatMap((count, kind) => badge(kind, label(count, kind))));
  paged(byId("rows"), byId("more-rows"), [...rows], 15, ([inCase, cells]) => {
    const name = html("button", { class: "name", title: "Show only this case" }, data.cases[inCase]);
    name.onclick = () => chooseCase(inCase);
    return html("tr", {}, html("td", {}, name), ...columns.map((column) => cell(cells[column])));
  });
}

function evidence(test) {
  const notes = (test.notes ?? []).map(([title, text]) => [data.texts[title], data.texts[text]]);
  if (test.error) notes.push(["Share of the tolerance used", test.error.map(percent).join(" → ")]);
  if (test.time) notes.push(["Median time", test.time.map(([, median]) => duration(median)).join(" → ")]);
  if (notes.length === 0 && !test.pictures) return [html("div", { class: "aside" }, "Nothing more was recorded.")];
  const isLong = ([, text]) => text.includes("\n");
  return [
    ...notes.filter(isLong).flatMap(([title, text]) => [html("h3", {}, title), html("pre", {}, text)]),
    html("dl", {}, ...notes.filter((note) => !isLong(note)).flatMap(([title, text]) => [html("dt", {}, title), html("dd", {}, text)])),
    ...(test.pictures ?? []).map(([title, png]) =>
      html("figure", {}, html("img", { src: `data:image/png;base64,${png}`, alt: title }), html("figcaption", {}, title)),
    ),
    ...(test.histograms ?? []).map(histogram),
  ];
}

function drawTest(test, position) {
  const kind = data.kinds[test.kind];
  const summary = html("summary", {}, badge(test.kind, kind.name), html("span", { class: "name" }, test.name));
  const details = html("details", {}, summary);
  details.ontoggle = () => details.replaceChildren(summary, ...evidence(test));
  if (position < 5 && kind.tone === "bad") {
    details.open = true;
    details.append(...evidence(test));
  }
  return details;
}

function draw() {
  const shown = matching();
  byId("shown").textContent = `${number(shown.length)} of ${number(tests.length)} tests`;
  drawMatrix(shown);
  paged(byId("tests"), byId("more-tests"), shown, 30, drawTest);
  // The plots wait for a pause in typing.
  clearTimeout(pendingPlots);
  pendingPlots = setTimeout(() => drawPlots(shown), 200);
}

function drawPlots(shown) {
  const figures = plots(shown);
  byId("plots").replaceChildren(...figures);
  byId("plots").parentElement.hidden = figures.length === 0;
}

function chooseCase(inCase) {
  chosenCase = inCase;
  byId("case").hidden = inCase === null;
  byId("case").textContent = `${data.cases[inCase]} ×`;
  draw();
}

data.kinds.forEach(({ name, tone }, kind) => {
  const count = tests.reduce((sum, test) => sum + (test.kind === kind), 0);
  if (count === 0) return;
  const chip = html("button", { class: tone, "aria-pressed": false }, `${number(count)} ${name}`);
  chip.onclick = () => {
    if (!chosenKinds.delete(kind)) chosenKinds.add(kind);
    chip.setAttribute("aria-pressed", chosenKinds.has(kind));
    draw();
  };
  byId("kinds").append(chip);
});
byId("device").append(...data.columns.map((column) => html("option", {}, column)));
byId("device").hidden = data.columns.length < 2;
byId("device").onchange = byId("search").oninput = draw;
byId("case").onclick = () => chooseCase(null);
byId("load").append(...data.loads.flatMap(loadFigures));
byId("load").hidden = data.loads.length === 0;
draw();
