// Tables sort on a click, and are never cut off at the side.

const byName = new Intl.Collator("en", { numeric: true });

function sortKey(cell) {
  const text = cell.textContent.trim();
  return { text, number: parseFloat(text.replace(/^[[±]|,(?=\d{3})/g, "").replace("−", "-")) };
}

function compareKeys(a, b) {
  if (Number.isNaN(a.number) !== Number.isNaN(b.number)) return Number.isNaN(a.number) ? 1 : -1;
  return a.number - b.number || byName.compare(a.text, b.text);
}

// `order` is { column, sign }, or null for the rows as given. Empty cells come last in both directions.
function sortedRows(rows, order) {
  if (!order) return [...rows];
  const keyed = Array.from(rows, (row) => ({ row, ...sortKey(row.cells[order.column]) }));
  keyed.sort((a, b) => (a.text === "") - (b.text === "") || order.sign * compareKeys(a, b));
  return keyed.map(({ row }) => row);
}

function showRows(box, rows, order) {
  for (const heading of box.querySelectorAll("th")) {
    const direction = order?.sign > 0 ? "ascending" : "descending";
    heading.ariaSort = heading.cellIndex === order?.column ? direction : null;
  }
  box.querySelector("tbody").replaceChildren(...rows);
  box.scrollTop = 0;
}

function onSort(box, sort) {
  for (const heading of box.querySelectorAll("th")) {
    const order = () => ({ column: heading.cellIndex, sign: heading.ariaSort === "ascending" ? -1 : 1 });
    heading.addEventListener("click", () => sort(order()));
  }
}

// First with smaller type, and else with each row wrapped over several lines.
function fitTable(box) {
  const overflows = () => box.scrollWidth > box.clientWidth;
  box.classList.remove("tight", "stacked");
  if (!overflows()) return;
  box.classList.add("tight");
  if (!overflows()) return;
  const headings = Array.from(box.querySelectorAll("th"), (heading) => heading.textContent);
  for (const cell of box.querySelectorAll("td")) cell.dataset.heading = headings[cell.cellIndex];
  box.classList.add("stacked");
}

const tableBoxes = document.querySelectorAll("main .scroll");
for (const box of tableBoxes) {
  if (box.id !== "observable-table") {
    onSort(box, (order) => showRows(box, sortedRows(box.querySelector("tbody").rows, order), order));
  }
  box.closest("details")?.addEventListener("toggle", () => fitTable(box));
}
tableBoxes.forEach(fitTable);
addEventListener("resize", () => tableBoxes.forEach(fitTable));
