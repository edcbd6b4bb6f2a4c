"use strict";
// Sorts and filters the table of cases, and unfolds the page for print. The page is complete without it.
const table = document.getElementById("table");
const rows = Array.from(table.tBodies[0].rows);
const headings = Array.from(table.tHead.rows[0].cells);
const collator = new Intl.Collator("en", {numeric: true});

function compareCells(a, b) {
  if (a.dataset.sort && b.dataset.sort) return a.dataset.sort - b.dataset.sort;
  return collator.compare(a.textContent, b.textContent);
}

// Figures start with the largest, and empty cells always come last.
function sortBy(heading) {
  const before = heading.getAttribute("aria-sort");
  const down = before ? before === "ascending" : heading.classList.contains("number");
  headings.forEach(other => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", down ? "descending" : "ascending");
  rows.sort((one, other) => {
    const [a, b] = [one, other].map(row => row.cells[heading.cellIndex]);
    return !a.textContent - !b.textContent || (down ? -1 : 1) * compareCells(a, b);
  });
  table.tBodies[0].append(...rows);
}

const plain = text => text.toLowerCase().replace(/[\s"]/g, "");
const keys = JSON.parse(table.dataset.keys);
const common = JSON.parse(table.dataset.common);
const settings = new Map(rows.map(row => [row, JSON.parse(row.dataset.values)]));

// A mapping, such as hints, also has each of its entries.
const has = (value, wanted) => [value, ...value.split(";")].map(plain).includes(wanted);

// A test of a row, or null for an unknown key. As in --where, commas separate accepted values.
function condition(term) {
  const [, key, wanted] = plain(term).match(/^(\w+)=(.*)$/) ?? [];
  if (keys.includes(key) || Object.hasOwn(common, key)) {
    return row => [wanted, ...wanted.split(",")].some(
        each => has(settings.get(row)[keys.indexOf(key)] ?? common[key], each));
  }
  const isValue = row => [...settings.get(row), ...Object.values(common)].some(
      value => has(value, plain(term)));
  if (rows.some(isValue)) return isValue;
  return key ? null : row => [...row.cells].some(
      cell => plain(cell.textContent).includes(plain(term)));
}

function filterBy(query) {
  const terms = query.replace(/\s*([=,])\s*/g, "$1").match(/(?:"[^"]*"|\S)+/g) ?? [];
  const conditions = terms.map(condition);
  const unknown = terms[conditions.indexOf(null)];
  rows.forEach(row => row.hidden = !conditions.every(holds => holds?.(row)));
  document.getElementById("shown").textContent =
      unknown ? `No case has ${unknown}` :
      terms.length ? `${rows.filter(row => !row.hidden).length} of ${rows.length} cases` : "";
}

function unfoldForPrint() {
  const folded = document.querySelectorAll("details:not([open])");
  folded.forEach(part => part.open = true);
  addEventListener("afterprint", () => folded.forEach(part => part.open = false), {once: true});
}

for (const cell of table.querySelectorAll("td:not(:first-child)")) {
  cell.dataset.title = headings[cell.cellIndex].textContent;
}
headings.forEach(heading => heading.addEventListener("click", () => sortBy(heading)));
document.getElementById("filter")?.addEventListener("input", event => filterBy(event.target.value));
addEventListener("beforeprint", unfoldForPrint);
