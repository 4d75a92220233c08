// One observable enlarged, with sliders that redraw it from the surrogate.

const SLIDER_COLOUR = "#c2008f";
const TUNE = DATA.points[0]?.[1] ?? [];

// The point stays as it is when another observable is chosen.
const explorer = { observable: null, point: [...TUNE], log: undefined };

function addSlider({ name, symbol, low, high }, index) {
  const range = element("input", { type: "range", id: `slider-${index}`, min: low, max: high, step: "any", disabled: low === high });
  const number = element("input", { type: "number", step: "any", ariaLabel: name, disabled: low === high });
  const effect = element("small");
  for (const input of [range, number]) {
    input.addEventListener("input", () => {
      if (Number.isFinite(input.valueAsNumber)) movePoint(explorer.point.with(index, input.valueAsNumber), input);
    });
  }
  const label = element("label", { htmlFor: range.id, title: `${name}, from ${shortNumber(low)} to ${shortNumber(high)}` });
  label.append(symbol ? typeset(symbol) : name);
  byId("sliders").append(label, range, number, effect);
  return { range, number, effect };
}

const sliderInputs = DATA.sliders.map(addSlider);

// The input that is being typed in is left alone.
function movePoint(point, source = null) {
  explorer.point = point;
  sliderInputs.forEach(({ range, number }, index) => {
    if (range !== source) range.value = point[index];
    if (number !== source) number.value = shortNumber(point[index]);
  });
  redraw();
}

function showNumbers(bins, curves) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const headings = ["bin", "from", "to", "data", "error", ...curves.map((curve) => curve.name)];
  byId("numbers").querySelector("thead").replaceChildren(row("th", headings));
  byId("numbers").querySelector("tbody").replaceChildren(...bins.map((bin, index) => {
    const numbers = [bin.left, bin.right, bin.value, bin.error, ...curves.map((curve) => curve.value[index])];
    return row("td", [String(bin.number), ...numbers.map((number) => shortNumber(number, 6))]);
  }));
}

function fitText(observable, bins, values) {
  const measured = d3.range(bins.length).filter((i) => bins[i].error > 0 && Number.isFinite(values[i]));
  const chi2 = (own) => d3.sum(measured, (i) => ((own[i] - bins[i].value) / bins[i].error) ** 2).toFixed(1);
  const outside = DATA.sliders.filter(({ low, high }, i) => explorer.point[i] < low || explorer.point[i] > high);
  const fit = `χ² with the data's errors alone: ${chi2(values)} here and ${chi2(predict(observable, TUNE))} at the tune.`;
  const warning = ` Outside the sampled box, so extrapolated: ${outside.map(({ name }) => name).join(", ")}.`;
  return (measured.length ? fit : "") + (outside.length ? warning : "");
}

function redraw() {
  const { observable, point, log } = explorer;
  const bins = binsOf(observable);
  const value = observable.model && predict(observable, point);
  const moved = value && point.some((own, index) => own !== TUNE[index]);
  const extra = moved ? [{ name: "sliders", colour: SLIDER_COLOUR, value, bands: [] }] : [];
  const plot = drawObservable(observable, LARGE, { extra, log, wholeRatio: byId("whole-ratio").checked });
  byId("large-plot").replaceChildren(plot);
  byId("log-y").checked = plot.dataset.log === "true";
  byId("slider-fit").textContent = value ? fitText(observable, bins, value) : "";
  if (byId("numbers").open) showNumbers(bins, [...curvesOf(observable), ...extra]);
}

function sliderNote(observable) {
  if (!observable.model) return "This page holds no surrogate for this observable, so it has no sliders.";
  const source = DATA.exact ? "the surrogate" : "a polynomial that approximates the surrogate";
  const effects = observable.movers.length ? " On the right: how far those that matter most move it, across their ranges." : "";
  return `Move the parameters to redraw it from ${source}.${effects}`;
}

function showObservable(path) {
  const observable = observableAt.get(path);
  if (!observable) return null;
  Object.assign(explorer, { observable, log: undefined });
  const choices = listed.includes(observable) ? listed : DATA.observables;
  byId("chosen").replaceChildren(...choices.map((own) => {
    const title = own.title.replace(/\\(mathrm|text)|[$\\{}]/g, "");
    return element("option", { value: own.path }, `${own.path} ${title}`);
  }));
  byId("chosen").value = path;
  const effects = new Map(observable.movers);
  DATA.sliders.forEach(({ name }, index) => {
    sliderInputs[index].effect.textContent = effects.has(name) ? `${effects.get(name).toFixed(1)}σ` : "";
  });
  byId("slider-note").textContent = sliderNote(observable);
  byId("slider-panel").hidden = !observable.model;
  movePoint(explorer.point);
  return byId("plot-view");
}

views.plot = showObservable;
byId("jumps").append(...DATA.points.map(([name, point]) => {
  return element("button", { type: "button", onclick: () => movePoint([...point]) }, `Go to ${name}`);
}));
byId("chosen").addEventListener("change", (event) => {
  history.replaceState(history.state, "", addressOf("plot", event.target.value));
  followAddress();
});
byId("log-y").addEventListener("change", (event) => {
  explorer.log = event.target.checked;
  redraw();
});
byId("whole-ratio").addEventListener("change", redraw);
byId("numbers").addEventListener("toggle", redraw);
byId("save-svg").addEventListener("click", () => saveSvg(byId("large-plot").firstChild));
byId("save-png").addEventListener("click", () => savePng(byId("large-plot").firstChild));
byId("save-point").addEventListener("click", () => savePoint(explorer.point));
