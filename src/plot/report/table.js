// The table of fits and their plots. Only one page of rows is in the document at a time, and every text from the
// data goes in as a text node.
"use strict";

const ROWS_ON_PAGE = 50;
const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("fits").textContent);
const columnNamed = new Map(report.columns.map((column) => [column.name, column]));
const keys = report.columns.slice(0, report.keys);
const verdicts = columnNamed.get("status");
const reasons = report.columns.at(-1);
const errorsOf = (column) => columnNamed.get(column.name + "_err");
const isError = (column) => column.numbers && report.columns.some((other) => errorsOf(other) === column);
const shown = report.columns.filter((column) => !isError(column));
const doubtful = new Set(report.order.slice(0, report.doubtful));
const state = { order: report.order, rows: report.order, place: 0, sorted: null, sign: 1 };

const textOf = (column, row) => column.texts[column.places[row]];
const keyOf = (row) => keys.map((key) => `${key.name} = ${textOf(key, row)}`).join(", ");

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// A value is rounded to the second digit of its error.
function cellText(column, row) {
  if (column.texts) return textOf(column, row);
  const value = column.numbers[row];
  const error = errorsOf(column)?.numbers?.[row];
  if (value === null) return "";
  if (column.name === "p_value") return value.toPrecision(2);
  if (!(error > 0)) return String(Number.isInteger(value) ? value : Number(value.toPrecision(6)));
  const last = Math.floor(Math.log10(error)) - 1;
  if (last > 5 || last < -8) return `${value.toPrecision(6)} ± ${error.toPrecision(2)}`;
  const rounded = (number) => (Math.round(number / 10 ** last) * 10 ** last).toFixed(Math.max(-last, 0));
  return `${rounded(value)} ± ${rounded(error)}`;
}

// Each text's rank, in which run 9 comes before run 10.
function ranksOf(column) {
  const collator = new Intl.Collator("en", { numeric: true });
  const numbers = column.texts.map(Number);
  const compare = (a, b) => numbers[a] - numbers[b] || collator.compare(column.texts[a], column.texts[b]);
  const ranks = [];
  [...column.texts.keys()].sort(compare).forEach((place, rank) => (ranks[place] = rank));
  return ranks;
}

function sortBy(column) {
  state.sign = state.sorted === column ? -state.sign : 1;
  state.sorted = column;
  const ranks = column?.texts && ranksOf(column);
  const values = ranks ? column.places.map((place) => ranks[place]) : column?.numbers;
  const compare = (a, b) => (values[a] === null) - (values[b] === null) || state.sign * (values[a] - values[b]);
  state.order = column ? [...report.order].sort(compare) : report.order;
  filter();
}

function filter() {
  const wanted = byId("filter").value.toLowerCase();
  const words = (row) => `${keyOf(row)} ${textOf(verdicts, row)} ${textOf(reasons, row)}`.toLowerCase();
  state.rows = wanted ? state.order.filter((row) => words(row).includes(wanted)) : state.order;
  goTo(0);
}

function figureOf(row, figure = element("figure")) {
  const caption = [keyOf(row), textOf(verdicts, row), textOf(reasons, row)].filter(Boolean).join(" · ");
  figure.replaceChildren(element("figcaption", caption, doubtful.has(row) ? "doubtful" : ""));
  const plot = byId("plot-" + row)?.content.firstElementChild;
  if (!plot) {
    if (document.readyState === "loading") return figure;
    figure.append(element("p", "This fit has no plot here. To see it, fit its group alone with --where and --plot."));
    return figure;
  }
  const src = "data:image/svg+xml," + encodeURIComponent(new XMLSerializer().serializeToString(plot));
  figure.append(Object.assign(element("img"), { src, alt: "The data and the model" }));
  return figure;
}

function headerOf(column) {
  const cell = element("th", "", column.texts ? "text" : "");
  cell.append(Object.assign(element("button", column.name), { onclick: () => sortBy(column) }));
  if (column === state.sorted) cell.setAttribute("aria-sort", state.sign > 0 ? "ascending" : "descending");
  return cell;
}

function lineOf(row, place) {
  const line = element("tr", "", doubtful.has(row) ? "doubtful" : "");
  line.classList.toggle("chosen", place === state.place);
  line.append(...shown.map((column) => element("td", cellText(column, row), column.texts ? "text" : "")));
  line.onclick = () => goTo(place);
  return line;
}

// Shows the page that holds this place among the filtered rows, and chooses its fit.
function goTo(place) {
  state.place = Math.max(0, Math.min(place, state.rows.length - 1));
  const first = state.place - (state.place % ROWS_ON_PAGE);
  const rows = state.rows.slice(first, first + ROWS_ON_PAGE);
  const isTable = document.querySelector("[name=view]:checked").value === "table";
  byId("page").textContent = rows.length ? `${first + 1} to ${first + rows.length} of ${state.rows.length}` : "none";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + rows.length >= state.rows.length;
  byId("table-view").hidden = !isTable;
  byId("gallery-view").hidden = isTable;
  const small = (row) => Object.assign(figureOf(row), { onclick: () => choose(row) });
  byId("gallery-view").replaceChildren(...(isTable ? [] : rows.map(small)));
  const header = element("tr");
  header.append(...shown.map(headerOf));
  document.querySelector("thead").replaceChildren(header);
  document.querySelector("tbody").replaceChildren(...rows.map((row, i) => lineOf(row, first + i)));
  if (rows.length) figureOf(state.rows[state.place], byId("chosen"));
  else byId("chosen").replaceChildren();
  const left = byId("scroller").scrollLeft;
  document.querySelector("tr.chosen")?.scrollIntoView({ block: "nearest" });
  byId("scroller").scrollLeft = left;
}

function choose(row) {
  document.querySelector("[value=table]").checked = true;
  if (!state.rows.includes(row)) {
    byId("filter").value = "";
    state.rows = state.order;
  }
  goTo(state.rows.indexOf(row));
  window.scrollTo(0, 0);
}

const turnPage = (step) => goTo(state.place - (state.place % ROWS_ON_PAGE) + step * ROWS_ON_PAGE);

document.title = byId("title").textContent = report.title;
byId("summary").textContent = report.summary;
byId("filter").oninput = filter;
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);
byId("doubtful").onclick = () => sortBy(null);
for (const view of document.getElementsByName("view")) view.onchange = () => goTo(state.place);
document.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || byId("table-view").hidden || event.target === byId("key")) return;
  event.preventDefault();
  goTo(state.place + step);
};
// The plots come last in the file, so that the table need not wait for them.
goTo(0);
document.addEventListener("DOMContentLoaded", () => goTo(state.place));
