// One observable as an SVG element: the data and the curves, above their ratio.

const INK = "#1a1a1a";
const FAINT = "#999999";
const SMALL = { width: 380, main: 185, ratio: 80, font: 11, ticks: 5, legend: false };
const LARGE = { width: 760, main: 370, ratio: 150, font: 14, ticks: 8, legend: true };

// A triangle on the panel's edge stands for each point beyond it.
function offScaleMarks(points, [low, high], colour, size) {
  return [[high, 0, (y) => y > high], [low, 180, (y) => y < low]].map(([edge, rotate, isBeyond]) => {
    const r = 0.3 * size.font;
    const look = { symbol: "triangle", rotate, r, dy: rotate ? -r : r, fill: colour, className: "off-scale" };
    return Plot.dot(points.filter((point) => isBeyond(point.y)), { x: "x", y: () => edge, ...look });
  });
}

// The corners of a histogram's outline, broken where its bins leave a gap.
function steps(bins, heights) {
  return bins.flatMap((bin, index) => {
    const gap = index > 0 && Math.abs(bin.left - bins[index - 1].right) > 1e-3 * (bin.right - bin.left);
    const corners = [bin.left, bin.right].map((x) => ({ x, ...heights(index) }));
    return gap ? [{ x: NaN }, ...corners] : corners;
  });
}

// Every height is divided by its bin's `unit`, which makes the ratio panel.
function panelMarks(bins, curves, unit, domain, size) {
  const inside = (y) => Math.min(Math.max(y, domain[0]), domain[1]);
  const bands = curves.flatMap((curve) => curve.bands.map(([low, high]) => {
    const corners = steps(bins, (i) => ({ low: inside(low[i] / unit[i]), high: inside(high[i] / unit[i]) }));
    return Plot.areaY(corners, { x: "x", y1: "low", y2: "high", fill: curve.colour, fillOpacity: 0.2 });
  }));
  const lines = curves.flatMap((curve) => {
    const points = bins.map((bin, i) => ({ x: bin.x, y: curve.value[i] / unit[i] }));
    const look = { stroke: curve.colour, strokeWidth: size.font / 9, strokeDasharray: curve.dashed ? "4 3" : null };
    const line = Plot.line(steps(bins, (i) => ({ y: inside(points[i].y) })), { x: "x", y: "y", ...look, className: "curve" });
    return [line, ...offScaleMarks(points, domain, curve.colour, size)];
  });
  const data = [[INK, 1], [FAINT, 0]].flatMap(([colour, fitted]) => {
    const points = bins
      .map((bin, i) => ({ x: bin.x, y: bin.value / unit[i], error: Math.abs(bin.error / unit[i]), fitted: bin.fitted }))
      .filter((point) => Number.isFinite(point.y) && point.fitted === fitted);
    const bars = { x: "x", y1: (p) => inside(p.y - p.error), y2: (p) => inside(p.y + p.error), stroke: colour };
    const dots = { x: "x", y: "y", r: size.font / 6, fill: colour, className: "data" };
    const shown = points.filter((point) => inside(point.y) === point.y);
    return [Plot.ruleX(points, bars), Plot.dot(shown, dots), ...offScaleMarks(points, domain, colour, size)];
  });
  return [...bands, ...lines, ...data, Plot.frame()];
}

function legend(bins, curves) {
  const entries = [];
  if (bins.some((bin) => bin.fitted === 1)) entries.push(["●", INK, "data"]);
  if (bins.some((bin) => bin.fitted === 0)) entries.push(["●", FAINT, "data, not fitted"]);
  for (const curve of curves) entries.push([curve.dashed ? "╍╍" : "━━", curve.colour, curve.name]);
  entries.push(["▲▼", FAINT, "beyond the scale"]);
  return element("div", { style: "display: flex; flex-wrap: wrap; gap: 0 1.1em" }, ...entries.map(([sign, colour, name]) => {
    return element("span", {}, element("span", { style: `color: ${colour}` }, sign), ` ${name}`);
  }));
}

// HTML inside the SVG, so that the browser lays out its mathematics.
function addLabel(svg, content, { x, y, width, height, upward = false, style = "", name }) {
  svg.append("foreignObject")
    .attr("class", name)
    .attr("transform", `translate(${x} ${y})${upward ? " rotate(-90)" : ""}`)
    .attr("width", width)
    .attr("height", height)
    .append(() => element("div", { style: `line-height: 1.25; ${style}` }, content));
}

// `extra` curves are drawn too. `log` is true or false to overrule Rivet, and `wholeRatio` leaves no point off scale.
function drawObservable(observable, size, { extra = [], log, wholeRatio = false } = {}) {
  const bins = binsOf(observable);
  const curves = [...curvesOf(observable), ...extra];
  const hasData = bins.some((bin) => Number.isFinite(bin.value));
  const base = hasData ? bins.map((bin) => bin.value) : curves[0].value;
  const unit = base.map((value) => value || NaN);
  const centres = finite([...bins.map((bin) => bin.value), ...curves.flatMap((curve) => curve.value)]);
  const bars = [-1, 1].map((sign) => bins.map((bin) => bin.value + sign * bin.error));
  const ends = finite([...bars.flat(), ...curves.flatMap((curve) => curve.bands.flat(2))]);
  const divided = (rows) => finite(rows.flatMap((heights) => heights.map((height, i) => height / unit[i])));
  const ratioCentres = divided(curves.map((curve) => curve.value));
  const ratioEnds = divided([...bars, ...curves.flatMap((curve) => curve.bands.at(-1) ?? [])]);

  const x = xScale(observable, bins, size.ticks);
  const y = yScale(centres, ends, log ?? suitsLog(observable, centres), size.ticks);
  const ratioY = ratioScale(ratioCentres, ratioEnds, wholeRatio);
  const line = 1.3 * size.font;
  const margins = { marginLeft: 5.6 * size.font, marginRight: size.font };
  const inner = size.width - margins.marginLeft - margins.marginRight;
  const key = size.legend ? legend(bins, curves) : null;
  const keyHeight = key ? line * Math.ceil((0.75 * size.font * key.textContent.length) / inner) + 4 : 0;
  const top = 2.3 * line + keyHeight;
  const height = top + size.main + size.ratio + 3.1 * line;

  const style = { fontSize: `${size.font}px`, fontFamily: "inherit", overflow: "visible" };
  const shared = { width: size.width, ...margins, style, figure: false };
  const main = Plot.plot({
    ...shared, height: top + size.main, marginTop: top, marginBottom: 0,
    x: { ...x, axis: null }, y: { ...y, label: null },
    marks: panelMarks(bins, curves, bins.map(() => 1), y.domain, size),
  });
  const ratio = Plot.plot({
    ...shared, height: size.ratio + 2 * line, marginTop: 0, marginBottom: 2 * line,
    x: { ...x, label: null }, y: { ...ratioY, label: null },
    marks: [Plot.ruleY([1], { stroke: FAINT }), ...panelMarks(bins, curves, unit, ratioY.domain, size)],
  });

  const svg = d3.create("svg")
    .attr("class", "plot")
    .attr("role", "img")
    .attr("aria-label", observable.path)
    .attr("width", size.width)
    .attr("height", height)
    .attr("viewBox", [0, 0, size.width, height])
    .attr("style", `font: ${size.font}px sans-serif; color: ${INK}; background: white`)
    .attr("data-log", y.type === "log");
  svg.append(() => main).classed("main", true);
  svg.append(() => ratio).classed("ratio", true).attr("y", top + size.main);
  const across = { x: margins.marginLeft, width: inner, height: 1.4 * line };
  const shrunk = (text, room) => `white-space: nowrap; font-size: ${Math.min(1, room / (0.53 * size.font * text.length))}em;`;
  const addTex = (text, place) => {
    const content = typeset(text);
    addLabel(svg, content, { ...place, style: shrunk(content.textContent.replace(/./gu, "x"), place.width) + (place.style ?? "") });
  };
  addLabel(svg, observable.path, { ...across, y: 0, name: "path", style: "white-space: nowrap; font-size: 0.85em; color: #666" });
  addTex(observable.title, { ...across, y: 0.95 * line, name: "title" });
  if (key) addLabel(svg, key, { ...across, y: 2.3 * line, height: keyHeight, name: "legend", style: "font-size: 0.9em" });
  addTex(observable.x, { ...across, y: height - 1.55 * line, name: "x-label", style: "text-align: right" });
  const upward = { x: 0, height: 1.5 * line, upward: true };
  addTex(observable.y, { ...upward, y: top + size.main, width: size.main, name: "y-label", style: "text-align: right" });
  const ratioPlace = { ...upward, y: top + size.main + size.ratio, width: size.ratio, name: "ratio-label", style: "text-align: center" };
  addTex(hasData ? "MC / data" : "ratio", ratioPlace);
  return svg.node();
}
