// The surrogate of one observable, as sliders.py packed it. It mirrors surrogate/polynomial.py.

const LARGEST_LOGARITHM = 100;

// In Professor's order, after the constant: a, b, a², ab, b², ...
function monomials(u, order) {
  const terms = [];
  let previous = [{ value: 1, last: 0 }];
  for (let degree = 1; degree <= order; degree++) {
    previous = previous.flatMap(({ value, last }) => {
      return d3.range(last, u.length).map((variable) => ({ value: value * u[variable], last: variable }));
    });
    for (const term of previous) terms.push(term.value);
  }
  return terms;
}

function polynomialValues(polynomials, terms) {
  const [constant, step] = [unpack(polynomials.constant), unpack(polynomials.step)];
  const steps = unpack(polynomials.steps, Int16Array);
  const count = steps.length / constant.length;
  return Array.from(constant, (start, bin) => {
    let sum = 0;
    for (let term = 0; term < count; term++) sum += steps[bin * count + term] * terms[term];
    return start + step[bin] * sum;
  });
}

// The first box that holds the point, or else the one with the nearest centre.
function boxIndex(point) {
  const inside = DATA.boxes.findIndex((box) => point.every((value, i) => box.low[i] <= value && value <= box.high[i]));
  const distance = (box) => d3.sum(point, (value, i) => (value - (box.low[i] + box.high[i]) / 2) ** 2);
  return inside >= 0 ? inside : d3.minIndex(DATA.boxes, distance);
}

// Each bin's value at a point, with the weights file's norms applied.
function predict(observable, point) {
  const index = boxIndex(point);
  const box = DATA.boxes[index];
  const terms = monomials(point.map((value, i) => (value - box.origin[i]) / box.scale[i]), box.order);
  const [top, bottom] = observable.model.polynomials[index].map((table) => polynomialValues(table, terms));
  const logarithmic = rowsOf(observable, COLUMNS.logarithmic);
  const values = top.map((value, bin) => {
    const response = bottom ? value / bottom[bin] : value;
    return logarithmic[bin] ? Math.exp(Math.min(response, LARGEST_LOGARITHM)) : response;
  });
  for (const { rows, shares, total } of observable.model.norms) {
    const factor = total / d3.sum(rows, (row, i) => shares[i] * values[row]);
    for (const row of rows) values[row] *= factor;
  }
  return values;
}
