"use strict";
const byName = new Intl.Collator("en", { numeric: true });

function compareCells(a, b) {
  const [x, y] = [a, b].map((text) => parseFloat(text.replace(/^\[|,(?=\d{3})/g, "").replace("−", "-")));
  if (Number.isNaN(x) !== Number.isNaN(y)) return Number.isNaN(x) ? 1 : -1;
  return x - y || byName.compare(a, b);
}

// Empty cells come last in both directions, and the plots follow their rows.
function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const rows = Array.from(body.rows, (row) => [row.cells[heading.cellIndex].textContent.trim(), row]);
  rows.sort(([a], [b]) => (a === "") - (b === "") || sign * compareCells(a, b));
  for (const [, row] of rows) {
    body.append(row);
    if (row.dataset.plot) document.getElementById("plots").append(document.getElementById(row.dataset.plot));
  }
}

for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));

document.getElementById("filter")?.addEventListener("input", (event) => {
  const wanted = event.target.value.trim().toLowerCase();
  for (const row of document.querySelectorAll("tr[data-plot]")) {
    const text = `${row.cells[0].textContent} ${row.cells[1].textContent}`.toLowerCase();
    row.hidden = document.getElementById(row.dataset.plot).hidden = !text.includes(wanted);
  }
});
