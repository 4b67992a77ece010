'use strict';
// The data, and the means to build the page. Text only ever becomes text nodes, and never markup.

const {runs, ulp_bins: ulpBins} = JSON.parse(document.getElementById('data').textContent);
runs.sort((a, b) => a.started.localeCompare(b.started));
for (const run of runs) {
  run.title = run.machine.name ? `${run.machine.name} (${run.file})` : run.file;
  for (const row of run.results) {
    row.run = run;
    row.label = run.options.thread_counts.length && row.threads ? `${row.backend}/${row.threads}` : row.backend;
  }
}
const allRows = runs.flatMap(run => run.results);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    typeof value === 'function' ? element.addEventListener(name, value) : element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const section = (id, title, note, ...children) =>
  html('section', {id}, html('h2', {}, title), note && html('p', {}, note), children);

// A figure that is not finite is a string in the file.
const numberOf = value => value === 'inf' ? Infinity : value === '-inf' ? -Infinity : Number(value ?? NaN);

function figure(value) {
  const number = numberOf(value);
  if (!Number.isFinite(number)) return Number.isNaN(number) ? '' : String(value);
  const size = Math.abs(number);
  return size >= 1e5 || (size > 0 && size < 1e-3) ? number.toExponential(1) : String(Number(number.toPrecision(3)));
}

function duration(nanoseconds) {
  if (!(nanoseconds > 0)) return '';
  const step = Math.min(3, Math.max(0, Math.floor(Math.log10(nanoseconds) / 3)));
  return `${figure(nanoseconds / 1000 ** step)} ${['ns', 'µs', 'ms', 's'][step]}`;
}

const percent = share => Number.isFinite(share) ? `${Math.round(100 * share)}%` : '';
const geometricMean = values => Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
const hasFailed = row => ['fail', 'crash', 'timeout', 'error'].includes(row.status) || Boolean(row.regression);
const statusClass = status => hasFailed({status}) ? 'bad' : {pass: 'good', unsupported: 'soft'}[status] ?? 'warn';

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// How many times as fast as `base` each of `rows` is, where both have timed the same case.
function speedUps(base, rows) {
  const keyOf = row => JSON.stringify([row.case, row.definition]);
  const times = new Map(base.filter(row => row.timing).map(row => [keyOf(row), row.timing]));
  const mark = row => row.timing.inaccurate || times.get(keyOf(row)).inaccurate ? ' (xfail)' : '';
  return rows.filter(row => row.timing && times.has(keyOf(row)))
      .map(row => ({name: row.case + mark(row), value: times.get(keyOf(row)).median_ns / row.timing.median_ns}));
}

// A list of choices above what `draw` makes of the chosen one.
function chooser(label, names, draw, first = 0) {
  const view = html('div', {}, draw(first));
  if (names.length < 2) return view;
  const list = html('select', {'aria-label': label, change: () => view.replaceChildren(draw(list.selectedIndex))},
                    names.map(name => html('option', {}, name)));
  list.selectedIndex = first;
  return html('div', {}, list, view);
}
