// The table of observables and a page of their plots. Both are drawn from one state, which each history entry keeps.

const PLOTS_PER_PAGE = 12;

const galleryBox = byId("observable-table");
const galleryRows = [...galleryBox.querySelector("tbody").rows];
const observableOfRow = new Map(galleryRows.map((row, index) => [row, DATA.observables[index]]));
let gallery = { filter: "", order: null, page: 0 };
let listed = DATA.observables;
let plotLinks = new Map();

function matches(row, words) {
  const { path, title } = observableOfRow.get(row);
  const text = `${path} ${title} ${row.querySelector("td:nth-child(2) .tex")?.textContent ?? ""}`.toLowerCase();
  return words.every((word) => text.includes(word));
}

function showTable() {
  const words = gallery.filter.toLowerCase().split(/\s+/);
  const rows = sortedRows(galleryRows.filter((row) => matches(row, words)), gallery.order);
  listed = rows.map((row) => observableOfRow.get(row));
  showRows(galleryBox, rows, gallery.order);
  fitTable(galleryBox);
}

function plotLink(observable) {
  return element("a", { href: addressOf("plot", observable.path), title: "Enlarge" }, drawObservable(observable, SMALL));
}

// A plot that stays on the page is not drawn again.
function showPlots() {
  const first = gallery.page * PLOTS_PER_PAGE;
  const shown = listed.slice(first, first + PLOTS_PER_PAGE);
  plotLinks = new Map(shown.map((observable) => [observable, plotLinks.get(observable) ?? plotLink(observable)]));
  byId("plots").replaceChildren(...plotLinks.values());
  byId("shown").textContent = shown.length ? `${first + 1} to ${first + shown.length} of ${listed.length}` : "No observable matches.";
  byId("previous").disabled = gallery.page === 0;
  byId("following").disabled = first + PLOTS_PER_PAGE >= listed.length;
  byId("sliders-link").href = addressOf("plot", (shown[0] ?? DATA.observables[0]).path);
}

function changeGallery(changes) {
  const before = gallery;
  gallery = { ...gallery, ...changes };
  history.replaceState(gallery, "");
  if (byId("filter").value !== gallery.filter) byId("filter").value = gallery.filter;
  const sameRows = before.filter === gallery.filter && JSON.stringify(before.order) === JSON.stringify(gallery.order);
  if (!sameRows) showTable();
  if (!sameRows || before.page !== gallery.page || !byId("shown").textContent) showPlots();
}

byId("filter").addEventListener("input", (event) => changeGallery({ filter: event.target.value, page: 0 }));
onSort(galleryBox, (order) => changeGallery({ order, page: 0 }));
byId("previous").addEventListener("click", () => changeGallery({ page: gallery.page - 1 }));
byId("following").addEventListener("click", () => changeGallery({ page: gallery.page + 1 }));
// A new entry has no state yet, and takes the present one.
addEventListener("popstate", () => changeGallery(history.state));
byId("legend").append(legend(Array.from(new Set(COLUMNS.fitted), (fitted) => ({ fitted })), CURVES));
changeGallery(history.state);
