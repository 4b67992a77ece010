// The table of results. Only one page of it is in the document, so it stays quick at any size.

const textColumn = (name, valueOf) => ({name, valueOf: row => valueOf(row) ?? '', show: String});
const numberColumn = (name, valueOf, show = figure) => ({name, valueOf: row => numberOf(valueOf(row)), show, numeric: true});

const rowColumns = [
  textColumn('layer', row => row.layer),
  textColumn('back end', row => row.label ?? row.backend),
  textColumn('status', row => row.status),
  textColumn('implementation', row => row.implementation),
  numberColumn('max ULP', row => row.accuracy?.max_ulp),
  numberColumn('of tolerance', row => (row.accuracy?.mismatches ? undefined : row.accuracy?.error_used) ?? row.accuracy?.tolerance_used),
  numberColumn('time', row => row.timing?.median_ns, duration),
  numberColumn('GFLOP/s', row => row.timing?.gflops),
  numberColumn('GB/s', row => row.timing?.gbps),
];

function details(row) {
  return html('div', {},
    row.message && html('p', {}, row.message),
    row.command && html('pre', {}, row.command),
    row.end_to_end && html('p', {}, `End to end, the relative rms error is ${figure(row.end_to_end.relative_rms)}.`),
    html('div', {class: 'tiles'}, row.accuracy?.histogram && histogram(row.accuracy.histogram),
         row.accuracy?.map && missMap(row.accuracy.map)),
    row.nodes && resultsTable(row.nodes, [textColumn('node', node => node.node), ...rowColumns]));
}

function tableRow(row, columns) {
  const cell = column => html('td', {class: column.numeric ? 'number' : column.name === 'status' ? statusClass(row.status) : ''},
                              column.show(column.valueOf(row)));
  let opened = null;
  const toggle = () => {
    opened?.remove();
    opened = opened ? null : html('tr', {}, html('td', {colspan: columns.length}, details(row)));
    if (opened) line.after(opened);
  };
  const line = html('tr', {class: 'opens', tabindex: 0, click: toggle, keydown: event => event.key === 'Enter' && toggle()},
                    columns.map(cell));
  return line;
}

// Rows that lack the figure come last, whichever the direction.
function sortedBy(rows, column, sign) {
  const collator = new Intl.Collator(undefined, {numeric: true});
  const compare = (a, b) => column.numeric ? Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0 : sign * collator.compare(a, b);
  return rows.map(row => [column.valueOf(row), row]).sort((a, b) => compare(a[0], b[0])).map(pair => pair[1]);
}

function resultsTable(rows, columns) {
  const pageSize = 100;
  const words = new Map(rows.map(row =>
    [row, columns.filter(column => !column.numeric).map(column => column.valueOf(row)).join(' ').toLowerCase()]));
  let ordered = [...rows.filter(hasFailed), ...rows.filter(row => !hasFailed(row))];
  let page = 0;
  const body = html('tbody');
  const position = html('span', {class: 'soft position'});
  const show = wanted => {
    const terms = search.value.toLowerCase().split(/\s+/);
    const kept = ordered.filter(row => (!status.selectedIndex || row.status === status.value) &&
                                       terms.every(term => words.get(row).includes(term)));
    page = Math.max(0, Math.min(wanted, Math.ceil(kept.length / pageSize) - 1));
    const shown = kept.slice(page * pageSize, (page + 1) * pageSize);
    body.replaceChildren(...shown.map(row => tableRow(row, columns)));
    position.textContent = `${page * pageSize + Math.min(1, shown.length)} to ${page * pageSize + shown.length} of ${kept.length}`;
  };
  const search = html('input', {type: 'search', placeholder: 'Filter', 'aria-label': 'Filter', input: () => show(0)});
  const status = html('select', {'aria-label': 'Status', change: () => show(0)},
                      ['any status', ...groupBy(rows, row => row.status).keys()].map(name => html('option', {}, name)));
  const headings = columns.map((column, i) => html('th', {class: column.numeric ? 'number' : ''}, html('button', {click: () => {
    const descending = headings[i].getAttribute('aria-sort') === 'ascending';
    for (const heading of headings) heading.removeAttribute('aria-sort');
    headings[i].setAttribute('aria-sort', descending ? 'descending' : 'ascending');
    ordered = sortedBy(ordered, column, descending ? -1 : 1);
    show(0);
  }}, column.name)));
  show(0);
  return html('div', {},
    html('div', {class: 'controls'}, search, status, html('button', {click: () => show(page - 1)}, 'Previous'),
         html('button', {click: () => show(page + 1)}, 'Next'), position),
    html('table', {}, html('thead', {}, html('tr', {}, headings)), body));
}
