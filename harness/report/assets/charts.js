// Charts, which know nothing of results.

const colourOf = index => ['#2f6fde', '#e2791b', '#1b9e77', '#b04fc4', '#8c6d46', '#d6457c'][index % 6];

function axis(values, logarithmic, from, to) {
  const place = logarithmic ? Math.log10 : value => value;
  let low = values.reduce((least, value) => Math.min(least, place(value)), Infinity);
  let high = values.reduce((most, value) => Math.max(most, place(value)), -Infinity);
  const margin = (high - low || 1) * 0.05;
  low -= margin;
  high += margin;
  const decade = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step = decade * [5, 2, 1].find(factor => (high - low) / (decade * factor) >= 3);
  const ticks = [];
  if (logarithmic && high - low < 3) {
    for (let power = Math.floor(low); power < high; ++power) ticks.push(...[1, 2, 5].map(digit => digit * 10 ** power));
  } else {
    const stride = logarithmic ? Math.max(1, step) : step;
    for (let i = Math.ceil(low / stride); i * stride <= high; ++i) ticks.push(logarithmic ? 10 ** (i * stride) : i * stride);
  }
  return {at: value => from + (place(value) - low) / (high - low) * (to - from),
          ticks: ticks.filter(tick => place(tick) >= low && place(tick) <= high)};
}

// Each series has a name and points [x, y, tooltip], and may be a `line`, or a `guide`, which has no dots.
function plot(allSeries, {xLabel, yLabel, xLog = false, yLog = false, wholeX = false}) {
  const [width, height, left, bottom] = [600, 330, 56, 292];
  const fits = (value, logarithmic) => Number.isFinite(value) && (!logarithmic || value > 0);
  const series = allSeries.map(each => ({...each, points: each.points.filter(([x, y]) => fits(x, xLog) && fits(y, yLog))}));
  const points = series.flatMap(each => each.points);
  if (!points.length) return html('p', {}, 'Nothing to draw.');
  const x = axis(points.map(point => point[0]), xLog, left, width - 10);
  const y = axis(points.map(point => point[1]), yLog, bottom, 8);
  // Sorted, so that a back end has the same colour in each chart.
  const named = series.filter(each => !each.guide).sort((a, b) => a.name.localeCompare(b.name));
  const draw = each => {
    const colour = each.guide ? '#8a93a5' : colourOf(named.indexOf(each));
    const corners = each.points.map(point => [x.at(point[0]), y.at(point[1])]);
    const marks = each.guide ? [] : corners.map(([cx, cy], i) =>
      svg('circle', {cx, cy, r: corners.length > 200 ? 1.5 : 3.5, fill: colour, opacity: 0.8}, svg('title', {}, each.points[i][2])));
    return svg('g', {}, (each.line || each.guide) && svg('polyline', {points: corners.join(' '), fill: 'none', stroke: colour}),
               each.guide && corners.length > 0 && svg('text', {x: corners[0][0] + 6, y: corners[0][1] + 9}, each.name), marks);
  };
  const picture = svg('svg', {viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': `${yLabel} by ${xLabel}`},
    x.ticks.filter(tick => !wholeX || Number.isInteger(tick)).map(tick => [
      svg('line', {class: 'grid', x1: x.at(tick), x2: x.at(tick), y1: 8, y2: bottom}),
      svg('text', {x: x.at(tick), y: bottom + 14, 'text-anchor': 'middle'}, figure(tick))]),
    y.ticks.map(tick => [
      svg('line', {class: 'grid', x1: left, x2: width - 10, y1: y.at(tick), y2: y.at(tick)}),
      svg('text', {x: left - 4, y: y.at(tick) + 4, 'text-anchor': 'end'}, figure(tick))]),
    svg('text', {x: (left + width) / 2, y: height - 6, 'text-anchor': 'middle'}, xLabel),
    svg('text', {transform: `translate(11 ${bottom / 2}) rotate(-90)`, 'text-anchor': 'middle'}, yLabel),
    series.map(draw));
  const legend = named.map((each, i) => html('span', {}, html('i', {style: `background: ${colourOf(i)}`}), each.name));
  return html('div', {}, html('div', {class: 'legend'}, legend), picture);
}

// Bars from 1, on a scale of logarithms. Of many, only both ends are shown.
function ratioBars(items) {
  const [most, pitch, left, right] = [40, 13, 230, 535];
  const sorted = items.slice().sort((a, b) => b.value - a.value);
  const shown = sorted.length > most ? [...sorted.slice(0, most / 2), ...sorted.slice(-most / 2)] : sorted;
  const x = axis([0.8, 1.25, ...shown.map(item => item.value)], true, left, right);
  const bar = ({name, value}, i) => svg('g', {transform: `translate(0 ${i * pitch})`}, svg('title', {}, name),
    svg('text', {x: left - 6, y: 10, 'text-anchor': 'end'}, name.length > 36 ? `${name.slice(0, 35)}…` : name),
    svg('rect', {x: Math.min(x.at(1), x.at(value)), width: Math.abs(x.at(value) - x.at(1)) + 0.5, y: 1.5, height: pitch - 3,
                 fill: value >= 1 ? 'var(--good)' : 'var(--bad)'}),
    svg('text', {x: Math.max(x.at(1), x.at(value)) + 5, y: 10}, `${value.toFixed(value < 100 ? 2 : 0)}×`));
  return html('div', {},
    html('p', {}, `Geometric mean ${geometricMean(items.map(item => item.value)).toFixed(2)}× over ${items.length} case(s)`,
         shown.length < items.length && `; the ${most / 2} at each end are shown`),
    svg('svg', {viewBox: `0 0 600 ${shown.length * pitch}`}, shown.map(bar)));
}

// On a scale of logarithms, so that a few bad elements show beside millions of good ones.
function histogram(counts) {
  const tallest = Math.log1p(Math.max(1, ...counts));
  const endOf = end => end < 2 ** 10 ? String(end) : end < 2 ** 20 ? `${end / 2 ** 10}K` : `${end / 2 ** 20}M`;
  return svg('svg', {viewBox: '0 0 363 110', class: 'histogram'}, counts.map((count, i) => {
    const height = 78 * Math.log1p(count) / tallest;
    return svg('g', {transform: `translate(${i * 33} 0)`, 'text-anchor': 'middle'}, svg('title', {}, `${count} element(s)`),
      svg('rect', {x: 2, width: 29, y: 92 - height, height, fill: colourOf(0)}),
      count > 0 && svg('text', {x: 16, y: 89 - height, style: 'font-size: 9px'}, figure(count).replace('+', '')),
      svg('text', {x: 16, y: 105, style: 'font-size: 9px'}, i < ulpBins.length ? `≤${endOf(ulpBins[i])}` : 'more'));
  }));
}

function missMap({rows, columns, misses}) {
  const [down, across] = [Math.min(rows, 32), Math.min(columns, 32)];
  const side = cells => `${Math.min(192, 16 * cells)}px`;
  const canvas = html('canvas', {width: across, height: down, style: `width: ${side(across)}; height: ${side(down)}`});
  const pen = canvas.getContext('2d');
  misses.forEach((count, cell) => {
    pen.fillStyle = `rgb(214 47 53 / ${count ? Math.min(1, 0.3 + 0.7 * count * down * across / rows / columns) : 0})`;
    pen.fillRect(cell % across, Math.floor(cell / across), 1, 1);
  });
  return html('div', {}, canvas, html('p', {}, `${rows} row(s) by the ${columns} element(s) of the last axis`));
}
