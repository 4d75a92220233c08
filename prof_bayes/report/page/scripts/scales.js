// What range each axis of a plot covers, as options for Observable Plot.

// A logarithmic y scale is used only where the numbers span this factor.
const WIDE_SPAN = 30;
const MOST_DECADES = 12;
const LETTERS_PER_TICK = 8;
// Half heights of the ratio panel. It takes the first that holds these shares of the curves' points and of the errors.
const RATIO_REACHES = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8];
const SHARE_OF_POINTS = 0.97;
const SHARE_OF_ERRORS = 0.75;

const finite = (values) => values.filter(Number.isFinite);
const tickText = (value) => d3.format(value !== 0 && (Math.abs(value) < 1e-3 || Math.abs(value) >= 1e6) ? "~e" : "~f")(value);

function logScale(domain, tickCount) {
  const powers = d3.range(Math.ceil(Math.log10(domain[0])), Math.floor(Math.log10(domain[1])) + 1);
  if (powers.length < 2) return { type: "log", domain, ticks: tickCount, tickFormat: "~g" };
  const stride = Math.ceil(powers.length / tickCount);
  const raised = (power) => [...String(power)].map((letter) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[letter] ?? "⁻").join("");
  const ticks = powers.filter((power) => power % stride === 0).map((power) => 10 ** power);
  const tickFormat = (value) => (value === 1 || value === 10 ? String(value) : `10${raised(Math.round(Math.log10(value)))}`);
  return { type: "log", domain, ticks, tickFormat };
}

function xScale(observable, bins, tickCount) {
  const domain = [d3.min(bins, (bin) => bin.left), d3.max(bins, (bin) => bin.right)];
  if (observable.ticks.length) {
    const letters = d3.sum(observable.ticks, ([, text]) => text.length + 2);
    const stride = Math.ceil(letters / (LETTERS_PER_TICK * tickCount));
    const named = new Map(observable.ticks.filter((_, index) => index % stride === Math.floor(stride / 2)));
    return { domain, ticks: [...named.keys()], tickFormat: (place) => named.get(place) };
  }
  if (observable.logX && domain[0] > 0) return logScale(domain, tickCount);
  return { domain, ticks: tickCount, tickFormat: tickText };
}

function suitsLog(observable, centres) {
  const positive = centres.filter((value) => value > 0);
  const fewNegative = centres.filter((value) => value < 0).length < 0.2 * centres.length;
  return observable.logY && fewNegative && d3.max(positive) > WIDE_SPAN * d3.min(positive);
}

// `centres` are the values of the data and the curves, and `ends` those of their errors and bands.
function yScale(centres, ends, log, tickCount) {
  const positive = centres.filter((value) => value > 0);
  const [low = 0, high = 1] = d3.extent([...centres, ...ends]);
  if (log && positive.length) {
    const bottom = Math.max(d3.min(positive), d3.max(positive) / 10 ** MOST_DECADES);
    return logScale([bottom / 2, high * 1.6], tickCount);
  }
  const span = Math.max(high - low, 1e-3 * Math.abs(high)) || 1;
  const fromZero = positive.length === centres.length && Math.abs(low) < 0.3 * span;
  return { domain: [fromZero ? 0 : low - 0.15 * span, high + 0.1 * span], ticks: tickCount, tickFormat: tickText };
}

// `centres` and `ends` are as for yScale, divided by the data. With `whole`, none of them is off scale.
function ratioScale(centres, ends, whole) {
  const miss = (ratios, share) => d3.quantile(ratios, whole ? 1 : share, (ratio) => Math.abs(ratio - 1)) ?? 0;
  const needed = Math.max(miss(centres, SHARE_OF_POINTS), miss(ends, SHARE_OF_ERRORS));
  const reach = RATIO_REACHES.find((own) => own > 1.05 * needed);
  if (reach === undefined && whole) {
    const [low, high] = d3.extent([1, ...centres, ...ends]);
    return { domain: [low - 0.08 * (high - low), high + 0.08 * (high - low)], ticks: 3, tickFormat: tickText };
  }
  const half = reach ?? RATIO_REACHES.at(-1);
  return { domain: [1 - half, 1 + half], ticks: [1 - half / 2, 1, 1 + half / 2], tickFormat: tickText };
}
