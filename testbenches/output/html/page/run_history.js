// Buffers, ALUs and links over time.

const TIER_COLOURS = {
  host: PALETTE[0],
  uplink: PALETTE[1],
  core: PALETTE[2]
};
const NARROW_MARGIN = 70;

function noHistory(run) {
  return run.error ? missing('The run stopped before this was recorded.') :
                     missing('The folder has no history.json.', '--out');
}

const seriesOf = (run, counter) =>
    (run.history?.series ?? []).filter((series) => series.counter === counter);
const peakOf = (runs, counter) =>
    largest([0, ...runs.flatMap((run) => seriesOf(run, counter)).flatMap((each) => each.values)]);

/** A value holds from the start of its interval to the end. */
function stepLine(run, series, label, colour) {
  const starts = [0, ...run.history.times_ns];
  const data = starts.map((x, at) => ({x, y: series.values[at] ?? series.values.at(-1)}));
  return line(label, colour, data, {
    stepped: true,
    pointRadius: 0,
    borderWidth: 1.5,
    clip: {left: 0, right: 0, top: 2, bottom: 2}
  });
}

function switchLines(run, counter) {
  const names = distinct(run.history.series.map((series) => series.instance))
                    .filter((name) => !Object.hasOwn(TIER_COLOURS, name));
  return seriesOf(run, counter)
      .map(
          (series) => stepLine(
              run, series, shortened(series.instance, 30),
              colourAt(names.indexOf(series.instance))));
}

function tierLines(run, counter) {
  return seriesOf(run, counter)
      .map((series) => stepLine(run, series, series.instance, TIER_COLOURS[series.instance]));
}

/** To 100%, unless the curves would then lie on the floor. */
function sharesAxis(peak) {
  const max = [0.01, 0.04, 0.2].find((top) => peak <= top) ?? 1;
  return {
    type: 'linear',
    min: 0,
    max,
    ticks: {stepSize: max / 4, callback: (share) => `${rounded(100 * share)}%`}
  };
}

function bufferOf(run) {
  const isShared = run.config['link.layer'] !== 'infiniband';
  const key = isShared ? 'switch.buffer.size' : 'switch.vl_buffer';
  return {
    title: isShared ? 'Shared buffer of a switch, peak' : 'Fullest input lane of a switch, peak',
    text: `${key} = ${bytes(parseBytes(run.config[key]))}`,
    y: parseBytes(run.config[key])
  };
}

function aggregationTable(run) {
  return listTable(run, 'aggregation', 'those whose ALUs worked longest', [
    ['While it reduced', 'instance'], ['>ALU use', 'alu_use', percent],
    ['>Memory use', 'memory_use', percent], ['>Peak slots', 'peak_slots', count],
    ['>Peak memory', 'peak_bytes', bytes],
    ['>A slot waits for: a child', 'lost_to_slowest_child_ns', time],
    ['>buffer', 'lost_to_buffer_ns', time], ['>link', 'lost_to_link_ns', time],
    ['>ALU', 'lost_to_alu_ns', time], ['>memory', 'lost_to_memory_ns', time]
  ]);
}

function queuesTable(run) {
  return listTable(run, 'queues', 'the deepest', [
    ['Output queue', 'port'], ['>Priority', 'priority'], ['>Mean', 'mean_bytes', bytes],
    ['>p95', 'p95_bytes', bytes], ['>Peak', 'peak_bytes', bytes]
  ]);
}

/** All of `runs` get the same scales. */
function historyOf(run, runs) {
  if (!run.history) return noHistory(run);
  const over = (title, datasets, y, format, levels = []) =>
      datasets.length > 0 && timeChart(title, 150, lastTime(runs), {
        type: 'scatter',
        datasets,
        y,
        margin: runs.length === 1 && run.timeline ? TIME_CHART_MARGIN : NARROW_MARGIN,
        interaction: {mode: 'index', intersect: false},
        plugins: {
          marks: {levels},
          tooltip:
              tooltip((point, set) => `${set.label}: ${format(point.y)}, from ${time(point.x)}`)
        }
      });
  const overShares = (title, counter, lines) =>
      over(title, lines(run, counter), sharesAxis(peakOf(runs, counter)), percent);
  const buffer = bufferOf(run);
  const peak = peakOf(runs, 'buffer_bytes');
  // A capacity far above the peak would flatten the curves.
  const top = largest([peak, ...runs.map((each) => bufferOf(each).y).filter((y) => y < 4 * peak)]);
  const switches = (run.map?.boxes ?? [])
                       .filter((box) => box.row > 0)
                       .reduce((sum, box) => sum + box.devices, 0);
  const stalls = seriesOf(run, 'max_stall').some((series) => largest(series.values) > 0);
  return [
    over(
        `${buffer.title} (${buffer.text})`, switchLines(run, 'buffer_bytes'), bytesAxis(top), bytes,
        buffer.y <= top ? [{y: buffer.y, text: ''}] : []) ||
        missing('No switch held a packet.'),
    overShares('ALU use, mean', 'alu_use', switchLines) ||
        (run.aggregation ? missing('The ALUs had no work.') :
                           missing(
                               'No switch reduced anything.',
                               ['run', 'collective'].includes(run.command) &&
                                   run.config['link.layer'] === 'infiniband' && '--algo sharp')),
    over(
        'Aggregation slots in use, peak', switchLines(run, 'slots'),
        linearAxis(
            '', count,
            {suggestedMax: peakOf(runs, 'slots'), ticks: {precision: 0, maxTicksLimit: 5}}),
        count),
    overShares('Mean load of a tier’s links', 'mean_load', tierLines),
    overShares('Load of its busiest link', 'max_load', tierLines),
    stalls && overShares('Stall of its worst link', 'max_stall', tierLines),
    note(
        `In intervals of ${time(run.history.times_ns[0])}. The last reaches past the run’s end, ` +
            'which lowers its means.',
        switches > 4 &&
            ` Of ${count(switches)} switches, each chart has the four with the most ` +
                'over the run; lines that are alike hide each other.'),
    queuesTable(run)
  ];
}

function historySection(runs) {
  // This table is too wide for half the page.
  const reductions = runs.filter((run) => run.aggregation)
                         .map((run) => [runs.length > 1 && runHeading(run), aggregationTable(run)]);
  return [sideBySide(runs, (run) => historyOf(run, runs)), reductions];
}
