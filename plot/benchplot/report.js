"use strict";
// Sorts and filters the table of cases, and enlarges figures. The page is complete without it.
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

function filterBy(query) {
  const wanted = query.toLowerCase().split(/\s+/).filter(Boolean);
  for (const row of rows) {
    const text = Array.from(row.cells, cell => cell.textContent).join(" ").toLowerCase();
    row.hidden = !wanted.every(word => text.includes(word));
  }
  document.getElementById("shown").textContent =
      wanted.length ? `${rows.filter(row => !row.hidden).length} of ${rows.length}` : "";
}

headings.forEach(heading => heading.addEventListener("click", () => sortBy(heading)));
document.getElementById("filter")?.addEventListener("input", event => filterBy(event.target.value));
document.querySelectorAll(".picture").forEach(
    picture => picture.addEventListener("click", () => picture.classList.toggle("enlarged")));
