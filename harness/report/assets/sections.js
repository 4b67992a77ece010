// The page's sections. One that has nothing to show is left out.

const byLabel = rows => groupBy(rows, row => row.label);
const rowTitle = row => `${row.case} on ${row.label}${runs.length > 1 ? `, in ${row.run.title}` : ''}`;

function summary() {
  const counts = [...groupBy(allRows, row => row.status)].map(([status, rows]) =>
    html('span', {class: statusClass(status)}, `${rows.length} ${status}`));
  const {machine, software, started, options} = runs.at(-1);
  const libraries = Object.values(software.backends).map(each => `${each.library} ${each.version}`);
  const facts = [options.suites.join(', '), machine.name, machine.cpu, ...libraries, started].filter(Boolean).join(' · ');
  return html('header', {id: 'summary'}, html('h1', {}, 'ulpbench report'),
    html('p', {}, runs.length > 1 && `${runs.length} runs; the latest: `, facts), html('div', {class: 'counts'}, counts),
    runs.filter(run => !run.complete).map(run => html('p', {class: 'bad'}, `${run.title} was cut short.`)),
    runs.filter(run => run.summary.disturbed).map(run =>
      html('p', {class: 'bad'}, `${run.title} seems to be from a busy machine, so its times say little.`)));
}

function failures() {
  const most = 24;
  const rows = [...allRows.filter(hasFailed), ...allRows.filter(row => row.status === 'xfail' && row.accuracy?.map)];
  return rows.length > 0 && section('failures', 'Failures',
    `Red marks where an output is wrong.${rows.length > most ? ` These are ${most} of ${rows.length}; the table has the rest.` : ''}`,
    html('div', {class: 'tiles'}, rows.slice(0, most).map(row => html('div', {},
      html('h3', {class: statusClass(row.status)}, `${row.status}: ${rowTitle(row)}`),
      row.accuracy?.map && missMap(row.accuracy.map), html('p', {}, row.message)))));
}

function speed(run) {
  const [[baseLabel, base] = [], ...others] = byLabel(run.results);
  const pairs = others.map(([label, rows]) => [`${label} against ${baseLabel}`, speedUps(base, rows)]);
  for (const other of runs.filter(each => each !== run)) {
    const theirs = byLabel(other.results);
    for (const [label, rows] of byLabel(run.results)) {
      pairs.push([`${label} against itself in ${other.title}`, speedUps(theirs.get(label) ?? [], rows)]);
    }
  }
  const timed = pairs.filter(([, items]) => items.length);
  return timed.length > 0 && section('speed', 'Speed-up', timed.length === 1 && timed[0][0],
    chooser('Pair', timed.map(([name]) => name), i => ratioBars(timed[i][1])));
}

function roofline(run) {
  const roof = run.machine.rooflines.at(-1);
  const rows = run.results.filter(row => row.threads === roof?.threads && row.timing?.operations > 0);
  if (!rows.length) return null;
  const intensity = row => row.timing.operations / row.timing.bytes;
  const least = rows.reduce((low, row) => Math.min(low, intensity(row)), 0.25) / 2;
  const most = rows.reduce((high, row) => Math.max(high, intensity(row)), 32);
  const peak = roof.peak_gflops;
  const roofs = roof.levels.map(({cache, gbps}) => ({
    name: cache ? `L${cache}` : 'memory', guide: true,
    points: [[least, Math.min(peak, least * gbps)], [Math.max(least, peak / gbps), peak], [Math.max(most, peak / gbps), peak]]}));
  const dots = [...byLabel(rows)].map(([name, own]) => ({name, points: own.map(row =>
    [intensity(row), row.timing.gflops, `${row.case}: ${percent(row.timing.roofline_share)} of the roofline`])}));
  return section('roofline', 'Roofline', `The lines are this machine's measured limits with ${roof.threads} thread(s): ${figure(peak)} GFLOP/s at the top.`,
    plot([...roofs, ...dots], {xLabel: 'operations for each byte', yLabel: 'GFLOP/s', xLog: true, yLog: true}));
}

// Draws the geometric mean of all the cases, or one case.
function byCase(rows, draw) {
  const names = [...groupBy(rows.filter(row => row.timing), row => row.case).keys()];
  return chooser('Case', ['all cases', ...names], i => draw(row => i === 0 || row.case === names[i - 1]));
}

function meanSpeedUp(base, rows) {
  return geometricMean(speedUps(base, rows).map(item => item.value));
}

function scaling(run) {
  const counts = run.options.thread_counts;
  if (!counts.length || !run.results.some(row => row.timing)) return null;
  const draw = wanted => {
    const lines = [...groupBy(run.results.filter(wanted), row => row.backend)].map(([name, rows]) => {
      const at = groupBy(rows, row => row.threads);
      return {name, line: true, points: counts.map(count => {
        const ratio = meanSpeedUp(at.get(counts[0]) ?? [], at.get(count) ?? []);
        return [count, ratio, `${figure(ratio)}× with ${count} thread(s)`];
      })};
    });
    return plot([{name: '', guide: true, points: counts.map(count => [count, count / counts[0]])}, ...lines],
                {xLabel: 'threads', yLabel: 'speed-up', wholeX: true});
  };
  return section('scaling', 'Thread scaling', 'The grey line is perfect scaling.', byCase(run.results, draw));
}

function histograms(run) {
  const groups = [...byLabel(run.results.filter(row => row.accuracy?.histogram))];
  const total = rows => rows.reduce((sums, row) => sums.map((sum, i) => sum + (row.accuracy.histogram[i] ?? 0)), [0, ...ulpBins].fill(0));
  return groups.length > 0 && section('histograms', 'Error in ULPs',
    'Elements by their distance from the reference. Where terms cancel, a right result is many ULPs away.',
    html('div', {class: 'tiles'}, groups.map(([label, rows]) => html('div', {}, html('h3', {}, label), histogram(total(rows))))));
}

function sweeps() {
  const curves = (row, negative) => ({
    name: `${rowTitle(row)}, x ${negative ? '< 0' : '> 0'}`, line: true,
    points: row.sweep.binades.filter(binade => binade.negative === negative).map(binade =>
      [binade.exponent, Math.max(0.01, numberOf(binade.max_ulp)), `${figure(binade.max_ulp)} ULP at ${binade.input}`])});
  const groups = [...groupBy(allRows.filter(row => row.sweep), row => row.case)];
  return groups.length > 0 && section('sweeps', 'Sweeps', 'The largest error in each binade of the input, from 0.01 ULP up.',
    html('div', {class: 'columns'}, groups.map(([name, rows]) => html('div', {}, html('h3', {}, name),
      plot(rows.flatMap(row => [curves(row, false), curves(row, true)]).filter(each => each.points.length),
           {xLabel: 'exponent of the input', yLabel: 'ULP', yLog: true})))));
}

const machineKey = ({machine}) => JSON.stringify([machine.name, machine.cpu, machine.cpu_id, machine.cores]);

function trend() {
  const series = [...groupBy(runs.filter(run => run.results.some(row => row.timing)), machineKey).values()].filter(own => own.length > 1);
  const lines = (own, wanted) => [...byLabel(own.flatMap(run => run.results.filter(wanted)))].map(([label, rows]) => {
    const ofRun = [...groupBy(rows.filter(row => row.timing), row => row.run)];
    return {name: series.length > 1 ? `${label} on ${own[0].machine.name || own[0].machine.cpu}` : label, line: true,
            points: ofRun.map(([run, now]) => [own.indexOf(run) + 1, 1 / meanSpeedUp(ofRun[0][1], now), `${run.title}, ${run.started}`])};
  });
  return series.length > 0 && section('trend', 'Trend', 'Each machine\'s runs in the order that they started. Lower is faster.',
    byCase(allRows, wanted => plot(series.flatMap(own => lines(own, wanted)), {xLabel: 'run', yLabel: 'time, over the first run\'s', wholeX: true})));
}

function machines() {
  const latest = [...groupBy(runs, machineKey).values()].map(own => own.findLast(run => run.machine.rooflines.length) ?? own.at(-1));
  const roof = run => run.machine.rooflines.at(-1);
  const perBackend = (run, describe) => [...byLabel(run.results.filter(row => row.timing))].map(([label, rows]) => `${label} ${describe(rows, label)}`).join(', ');
  const timedCases = latest.map(run => new Set(run.results.filter(row => row.timing).map(row => row.case))).filter(names => names.size);
  const isShared = row => timedCases.every(names => names.has(row.case));
  const facts = [
    ['CPU', ({machine}) => [machine.cpu, machine.cpu_id, machine.architecture].filter(Boolean).join(', ')],
    ['cores', ({machine}) => `${machine.cores}${machine.cpu_quota ? `, with a quota of ${machine.cpu_quota}` : ''}`],
    ['caches', ({machine}) => machine.caches.map(cache => `L${cache.level} ${cache.bytes / 1024} KiB`).join(', ')],
    ['instruction sets', ({machine}) => machine.instruction_sets.join(' ')],
    ['system', ({machine}) => [machine.system, machine.governor].filter(Boolean).join(', ')],
    ['load', ({machine}) => figure(machine.load)],
    ['software', ({software}) => [`ulpbench ${software.ulpbench}`, software.compiler,
                                  ...Object.values(software.backends).map(each => `${each.library} ${each.version}`)].join(', ')],
    ['peak GFLOP/s', run => figure(roof(run)?.peak_gflops)],
    ['GB/s', run => roof(run)?.levels.map(({cache, gbps}) => `${cache ? `L${cache}` : 'memory'} ${figure(gbps)}`).join(', ')],
    ['share of the roofline, on shared cases', run => perBackend(run, rows => percent(geometricMean(rows.filter(isShared).map(row => row.timing.roofline_share).filter(Boolean))))],
  ];
  if (latest.length > 1) {
    const first = byLabel(latest[0].results);
    facts.push(['speed, over the first', run => perBackend(run, (rows, label) => figure(meanSpeedUp(first.get(label) ?? [], rows)))]);
  }
  return section('machines', 'Machines', null, html('table', {},
    html('tr', {}, html('th'), latest.map(run => html('th', {}, run.title))),
    facts.map(([name, valueOf]) => html('tr', {}, html('th', {}, name), latest.map(run => html('td', {}, valueOf(run)))))));
}

function table() {
  const columns = [textColumn('case', row => row.case), ...rowColumns, numberColumn('of roofline', row => row.timing?.roofline_share, percent)];
  if (runs.length > 1) columns.push(textColumn('run', row => row.run.title));
  return section('results', 'Results', 'A heading sorts, and a row opens.', resultsTable(allRows, columns));
}

const ofOneRun = i => html('div', {class: 'columns'}, [speed, roofline, scaling, histograms].map(draw => draw(runs[i])));
const latestTimed = runs.findLastIndex(run => run.results.some(row => row.timing));

filled(document.body, {}, [summary(), failures(), chooser('Run', runs.map(run => run.title), ofOneRun, Math.max(0, latestTimed)),
                           trend(), sweeps(), machines(), table()]);
