// The page's numbers, as plot_data.py packed them.

const DATA = JSON.parse(byId("plot-data").textContent);
const observableAt = new Map(DATA.observables.map((observable) => [observable.path, observable]));

function unpack(text, Kind = Float64Array) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = letters.charCodeAt(index);
  return new Kind(bytes.buffer);
}

const COLUMNS = Object.fromEntries(Object.entries(DATA.bins).map(([key, text]) => [key, unpack(text)]));
const CURVES = DATA.curves.map((curve) => ({
  ...curve,
  value: unpack(curve.value),
  bands: curve.bands.map((band) => band.map((edge) => unpack(edge))),
}));

const rowsOf = (observable, column) => Array.from(column.subarray(observable.start, observable.stop));

// One record for each bin.
function binsOf(observable) {
  return d3.range(observable.start, observable.stop).map((row) => {
    const bin = Object.fromEntries(Object.entries(COLUMNS).map(([key, column]) => [key, column[row]]));
    const geometric = observable.logX && !observable.ticks.length && bin.left > 0;
    return { ...bin, x: geometric ? Math.sqrt(bin.left * bin.right) : (bin.left + bin.right) / 2 };
  });
}

// Those that have numbers for this observable.
function curvesOf(observable) {
  const own = CURVES.map((curve) => ({
    ...curve,
    value: rowsOf(observable, curve.value),
    bands: curve.bands.map((band) => band.map((edge) => rowsOf(observable, edge))),
  }));
  return own.filter((curve) => [curve.value, ...curve.bands.flat()].some((row) => row.some(Number.isFinite)));
}
