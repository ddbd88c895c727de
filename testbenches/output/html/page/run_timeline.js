// A run's calls over time, under its critical path.

const SPAN_COLOURS = new Map([
  ['compute', '#a9b4c0'], ['gap', '#dfe4ea'], ['communication', PALETTE[1]],
  ['unsimulated', '#7a6a8c'], ['all_reduce', PALETTE[0]], ['all_gather', PALETTE[2]],
  ['reduce_scatter', PALETTE[3]], ['alltoall', PALETTE[4]], ['sendrecv', PALETTE[5]],
  ['broadcast', PALETTE[6]], ['reduce', '#8c6d31'], ['barrier', INK]
]);
const LANE_HEIGHT = 0.72;

function laneName(lane) {
  const name = /^\d+$/.test(lane.name) ? `group ${lane.name}` : lane.name || 'unnamed group';
  return (lane.job ? `${lane.job}: ` : '') + name;
}

const laneSuffix = (lane) => (lane.groups > 1 ? ` ×${count(lane.groups)}` : '');

function spanText(span, lane) {
  return [
    `${laneName(lane)}: ${span.kind}${isKnown(span.rank) ? ` on rank ${span.rank}` : ''}`,
    isKnown(span.bytes) &&
        `call ${span.call}: ${bytes(span.bytes)} a rank, ${span.ranks} ranks, ${span.algorithm}`,
    `${time(span.end_ns - span.start_ns)}, from ${time(span.start_ns)}`
  ].filter(Boolean);
}

/** As [kind, rectangle]. The lane is centred on y = `row`. */
function laneRectangles(lane, row, interval) {
  const bottom = row + LANE_HEIGHT / 2;
  if (lane.spans) {
    return lane.spans.map((span) => [span.kind, {
                            x: span.start_ns,
                            right: span.end_ns,
                            y: bottom - LANE_HEIGHT,
                            bottom,
                            isOutlined: true,
                            text: spanText(span, lane)
                          }]);
  }
  const filled = [];
  return Object.entries(lane.fills).flatMap(([kind, shares]) => shares.flatMap((share, at) => {
    if (share === 0) return [];
    const base = filled[at] ?? bottom;
    filled[at] = base - share * LANE_HEIGHT;
    return [[
      kind, {
        x: at * interval,
        right: (at + 1) * interval,
        y: filled[at],
        bottom: base,
        text: `${laneName(lane)}: ${kind} for ${percent(share)} of the ` +
            `${time(interval)} from ${time(at * interval)}`
      }
    ]];
  }));
}

function timelineNotes({lanes, interval_ns, paths_left_out}) {
  const summed = lanes.filter((lane) => lane.fills);
  return note(
      'A call runs from when its last rank is ready until it ends. Drag to zoom every chart over ' +
          'time; double-click to return.',
      lanes.some((lane) => lane.groups > 1) && ' Aggregated: a lane marked ×N holds N groups.',
      summed.length > 0 &&
          ` Aggregated: there are too many calls to draw in ${counted(summed.length, 'lane')}. ` +
              `There, height is the share of each ${time(interval_ns, 3)} in which any ran.`,
      paths_left_out > 0 &&
          ` The critical paths of ${counted(paths_left_out, 'job')} are left out.`);
}

function timelineOf(run, end) {
  if (!run.timeline) return missing('Only a finished run of a trace or a model has a timeline.');
  const {lanes, interval_ns} = run.timeline;
  const rectangles = lanes.flatMap((lane, row) => laneRectangles(lane, row, interval_ns));
  const datasets =
      distinct(rectangles.map(([kind]) => kind))
          .map((kind) => ({
                 label: kind,
                 backgroundColor: SPAN_COLOURS.get(kind) ?? MUTED,
                 borderColor: 'white',
                 data: rectangles.filter(([own]) => own === kind).map(([, rectangle]) => rectangle)
               }));
  const label = (row) =>
      shortened(laneName(lanes[row]), 24 - laneSuffix(lanes[row]).length) + laneSuffix(lanes[row]);
  const y = {
    ...axisWithTicks('', label, [...lanes.keys()], false),
    min: -0.5,
    max: lanes.length - 0.5,
    reverse: true,
    grid: {display: false}
  };
  y.ticks.autoSkip = false;
  return [
    timeChart(`${counted(run.calls.count, 'call')}, by group`, 66 + 28 * lanes.length, end, {
      type: 'rectangles',
      datasets,
      y,
      interaction: {mode: 'nearest', intersect: true},
      plugins: {tooltip: tooltip((rectangle) => rectangle.text)}
    }),
    timelineNotes(run.timeline)
  ];
}

function timelineSection(runs) {
  return oneAboveOther(runs, (run) => timelineOf(run, lastTime(runs)));
}
