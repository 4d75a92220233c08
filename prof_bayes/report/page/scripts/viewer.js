// Enlarged views. The address names the open one, as in #figure=corner, so Back closes it and a link can open it.

// By the word in the address: a function that fills the view's dialog and returns it, or nothing for an unknown name.
const views = { figure: showFigure };
const ZOOM = 1.5;

const addressOf = (kind, name) => `#${kind}=${encodeURIComponent(name)}`;

function showFigure(name) {
  const source = [...document.querySelectorAll("figure img")].find((image) => image.alt === name);
  if (!source) return null;
  const dialog = byId("figure-view");
  Object.assign(dialog.querySelector("img"), { src: source.src, alt: name });
  dialog.style.setProperty("--zoomed", `max(150%, ${ZOOM * parseFloat(source.style.width)}px)`);
  Object.assign(byId("figure-save"), { href: source.src, download: `${name}.svg` });
  byId("figure-pdf").href = `figures/${name}.pdf`;
  return dialog;
}

function followAddress() {
  const [kind, name] = [...new URLSearchParams(location.hash.slice(1))][0] ?? [];
  const wanted = Object.hasOwn(views, kind) ? views[kind](name) : null;
  for (const dialog of document.querySelectorAll("dialog")) {
    if (dialog !== wanted) dialog.close();
    else if (!dialog.open) dialog.showModal();
  }
}

// A view that the page was opened at has no earlier entry to go back to.
let openedHere = false;

function closeView(event) {
  event.preventDefault();
  if (openedHere) history.back();
  else {
    history.replaceState(history.state, "", location.href.split("#")[0]);
    followAddress();
  }
}

addEventListener("hashchange", () => {
  openedHere = true;
  followAddress();
});
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("cancel", closeView);
  dialog.querySelector(".close").addEventListener("click", closeView);
}
byId("figure-zoom").addEventListener("change", (event) => {
  document.querySelector(".canvas").classList.toggle("zoomed", event.target.checked);
});
