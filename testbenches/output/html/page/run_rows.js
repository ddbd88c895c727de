// What a micro-benchmark measured: each size of `collective` and `perftest`, or `traffic`'s flows.

function sizeChart(title, runs, format, measures) {
  const datasets =
      runs.flatMap(
              (run, index) => measures.map(
                  ([key, name, borderDash]) => line(
                      [runs.length > 1 && run.letter, name].filter(Boolean).join(': '),
                      colourAt(index),
                      (run.rows ?? [])
                          .filter((row) => row.bytes > 0 && isKnown(row[key]))
                          .map((row) => ({x: row.bytes, y: row[key]})),
                      {clip: 6, ...(borderDash && {borderDash, backgroundColor: 'transparent'})})))
          .filter((set) => set.data.length > 0);
  const points = datasets.flatMap((set) => set.data);
  const sizes = distinct(points.map((point) => point.x)).sort((a, b) => a - b);
  const x = {...axisWithTicks('size', bytes, sizes, true), min: sizes[0], max: sizes.at(-1)};
  const y = format === time ? fittingAxis('time', time, points.map((point) => point.y)) :
                              linearAxis('', rounded);
  return sizes.length > 1 && chart(title, 240, {
           type: 'scatter',
           data: {datasets},
           options: {
             scales: {x, y},
             plugins: {
               legend: {display: datasets.length > 1},
               tooltip:
                   tooltip((point, set) => `${set.label}: ${format(point.y)} at ${bytes(point.x)}`)
             }
           }
         });
}

function rowsTable(run) {
  return run.rows && table(run.rows, [
           ['>Size', (row) => bytes(row.bytes)], ['>Time', (row) => time(row.time_ns)],
           ['>algbw, GB/s', (row) => fixed(row.algbw_GBps)],
           ['>busbw, GB/s', (row) => fixed(row.busbw_GBps)],
           ['>Gb/s', (row) => fixed(row.bandwidth_Gbps)],
           ['>Mpps', (row) => fixed(row.message_rate_Mpps, 4)], ['>p99', (row) => time(row.p99_ns)],
           ['>p99.9', (row) => time(row.p999_ns)],
           [
             'Ran as',
             (row) => [row.algorithm, row.tree && spaced(row.tree), row.protocol, row.fallback]
                          .filter(Boolean)
                          .join(', ')
           ]
         ]);
}

function sizesSection(runs) {
  const tables = sideBySide(runs, rowsTable);
  const charts = [
    sizeChart('Bus bandwidth, GB/s', runs, fixed, [['busbw_GBps', 'busbw']]),
    sizeChart('Bandwidth, Gb/s', runs, fixed, [['bandwidth_Gbps', 'bandwidth']]),
    sizeChart('Time per operation', runs, time, [['time_ns', 'time'], ['p99_ns', 'p99', [4, 3]]])
  ];
  return charts.some(Boolean) ?
      [
        columns(...charts), note('The verdict and the sections below are of all sizes together.'),
        folded('Every size', tables)
      ] :
      tables;
}

function flowsSection(runs) {
  return sideBySide(runs, (run) => run.flows && [
    table(
        run.flows,
        [
          ['Flow', (flow) => `${flow.from} → ${flow.to}`], ['>Service level', (flow) => flow.sl],
          ['>Delivered', (flow) => bytes(flow.bytes)], ['>Ended', (flow) => time(flow.end_ns)],
          ['>Goodput', (flow) => gbps(flow.goodput_Gbps)]
        ]),
    cutNote(run, 'flows', 'the slowest')
  ]);
}
