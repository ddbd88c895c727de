// The tails of packets, steps and calls.

const PERCENTILES = [
  ['least', 'min_ns'], ['median', 'p50_ns'], ['p90', 'p90_ns'], ['p99', 'p99_ns'],
  ['p99.9', 'p999_ns'], ['most', 'max_ns']
];

/** Each of `spreads` has a name, a colour, a number of samples, and some of the percentiles. */
function tails(title, noun, spreads) {
  const known = PERCENTILES.filter(([, key]) => isKnown(spreads[0][key]));
  const datasets = spreads.map(
      (spread) => line(spread.name, spread.colour, known.map(([, key]) => spread[key]), {clip: 6}));
  return columns(
      chart(title, 220, {
        type: 'line',
        labels: known.map(([name]) => name),
        datasets,
        scales: {y: fittingAxis('time', time, datasets.flatMap((set) => set.data))},
        plugins: {
          legend: {display: spreads.length > 1},
          tooltip: tooltip((ns, set) => `${set.label}: ${time(ns)}`)
        }
      }),
      table([[noun, 'samples', count], ['mean', 'mean_ns'], ...known], [
        ['', ([name]) => name],
        ...spreads.map(
            (spread) => [`>${spread.name}`, ([, key, format = time]) => format(spread[key])])
      ]));
}

function callClasses(run) {
  return run.call_classes?.length > 0 && [
    el('h4', 'Transfer time of calls that are alike'),
    listTable(
        run, 'call_classes', 'those that took longest in all',
        [
          ['Job', 'job'], ['Call', 'kind'], ['Algorithm', 'algorithm'], ['>Ranks', 'ranks', count],
          ['>A rank’s input', 'bytes', bytes], ['>Calls', 'calls', count],
          ['>Least', 'min_ns', time], ['>Median', 'p50_ns', time],
          ['>p99', (each) => each.calls >= 100 && time(each.p99_ns)], ['>Most', 'max_ns', time]
        ])
  ];
}

function latencySection(runs) {
  const spreads = (field, samples, name) =>
      runs.filter((run) => run[field]).map((run) => ({
                                             ...run[field],
                                             samples: run[field][samples],
                                             colour: colourAt(runs.indexOf(run)),
                                             name: runs.length > 1 ? run.letter : name
                                           }));
  const packets = spreads('latency', 'packets', 'Packet latency');
  const steps = spreads('step_time', 'steps', 'Step time').filter(({samples}) => samples > 1);
  const without = runs.filter((run) => !run.latency);
  return [
    packets.length > 0 && tails('Packet latency, from HCA to HCA', 'packets', packets),
    without.map(
        (run) => missing(
            `${runs.length > 1 ? `${run.letter}: ` : ''}No packet’s latency was recorded.` +
                (run.offloaded_share > 0 ? ' Packets that SHARP reduces have none.' : ''),
            !run.error && run.command !== 'traffic' && run.offloaded_share !== 1 && '--latencies')),
    steps.length > 0 && tails('Step time', 'steps', steps),
    runs.some((run) => run.call_classes?.length > 0) && oneAboveOther(runs, callClasses)
  ];
}
