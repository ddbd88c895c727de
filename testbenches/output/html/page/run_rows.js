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
           datasets,
           scales: {x, y},
           plugins: {
             legend: {display: datasets.length > 1},
             tooltip:
                 tooltip((point, set) => `${set.label}: ${format(point.y)} at ${bytes(point.x)}`)
           }
         });
}

function rowsTable(run) {
  return run.rows && table(run.rows, [
           ['>Size', 'bytes', bytes], ['>Time', 'time_ns', time],
           ['>algbw, GB/s', 'algbw_GBps', fixed], ['>busbw, GB/s', 'busbw_GBps', fixed],
           ['>Gb/s', 'bandwidth_Gbps', fixed], ['>Mpps', (row) => fixed(row.message_rate_Mpps, 4)],
           ['>p99', 'p99_ns', time], ['>p99.9', 'p999_ns', time],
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
  // Where each size ran on a fabric of its own, the verdict says which size it is about.
  const areTogether = !runs.some((run) => isKnown(run.details_of_bytes));
  if (!charts.some(Boolean)) return tables;
  return [
    columns(...charts),
    areTogether && note('The verdict and the sections below are of all sizes together.'),
    folded('Every size', tables)
  ];
}

function flowsTable(run) {
  return listTable(run, 'flows', 'the slowest', [
    ['Flow', (flow) => `${flow.from} → ${flow.to}`], ['>Service level', 'sl'],
    ['>Delivered', 'bytes', bytes], ['>Ended', 'end_ns', time], ['>Goodput', 'goodput_Gbps', gbps]
  ]);
}

const flowsSection = (runs) => sideBySide(runs, flowsTable);
