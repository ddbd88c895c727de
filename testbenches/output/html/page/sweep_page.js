// The page of a sweep or of a size search.

const MOST_POINT_ROWS = 500;
const MOST_KNEE_ROWS = 16;
const MOST_DIFFERENCE_COLUMNS = 12;

function failedPoints(sweep) {
  const failed = sweep.points.filter((point) => !isFinished(point));
  // A search tries values that are too small to run, and only learns from them.
  if (sweep.command === 'size')
    return failed.length > 0 &&
        note(`${counted(failed.length, 'point')} could not run; Points has the reasons.`);
  return failed.length > 0 &&
      el('div.verdict.failed',
         el('h3', `${count(failed.length)} of ${counted(sweep.points.length, 'point')} failed`),
         el('p', `The first, at ${settingsOf(sweep, failed[0])}:`), el('pre', failed[0].error));
}

function severalWorkloads(sweep) {
  const times = sweep.points.find((point) => point.workload_ns)?.workload_ns;
  return times &&
      note(`Each time is the sum over ${times.length} workloads, and each limit is the first’s.`,
           sweep.command === 'size' && ' To meet the target, every workload must meet its own.');
}

/** What was held the same, and what differs between the points besides the keys that vary. */
function differencesOf({held = {}, differences = [], vary}) {
  const heldTexts = Object.entries(held).map(([key, value]) => `${key}=${value}`);
  const following = (key) => differences.filter((each) => each.follows === key);
  const keyCell = (each) => code(each.key);
  const tables = [
    ...vary.filter(({key}) => following(key).length > 0)
        .map(
            ({key, labels}) => table(
                following(key),
                [
                  [`Also differs with ${key}`, keyCell],
                  ...labels.slice(0, MOST_DIFFERENCE_COLUMNS)
                      .map((label, at) => [` ${label}`, (each) => each.values[at]])
                ])),
    following(null).length > 0 &&
        table(
            following(null),
            [
              ['Also differs with several keys', keyCell],
              ['Values', (each) => shortened(each.values.join(', '), 200)]
            ])
  ];
  return [
    heldTexts.length > 0 &&
        note(
            'Held the same at every point, so that the GPUs do not change with the fabric: ',
            code(heldTexts.join(' '))),
    tables
  ];
}

function sweepVerdict(sweep) {
  const fastest = fastestPoint(sweep);
  if (!fastest) return null;
  const slowest = sweep.points.filter(isFinished).reduce((a, b) => (b.time_ns > a.time_ns ? b : a));
  const knees = sweep.knees ?? [];
  const fields = (knee) => sweep.points[knee.point];
  const keyOf = (knee) => sweep.vary.findIndex(({key}) => key === knee.key);
  const others = (knee) => keysThatVary(sweep).filter((key) => key !== keyOf(knee));
  const extreme = (title, point) => {
    const rivals = rivalsOf(sweep, point);
    return rivals === 0 ? [title, timeOf(point), settingsOf(sweep, point)] : [
      title, 'not settled',
      `${settingsOf(sweep, point)}, at ${timeOf(point)}, is within the intervals of ${
          counted(rivals, 'other point')}`
    ];
  };
  return [
    el('div.verdict',
       el('h3', knees.length > 0 ? 'Where the curves flatten' : 'No curve has a knee'),
       knees.length === 0 ?
           el('p', 'None has both a slope and a level stretch along a numeric setting.') :
           table(
               knees.slice(0, MOST_KNEE_ROWS),
               [
                 ['Knee', (knee) => el('b', settingsOf(sweep, fields(knee), [keyOf(knee)]))],
                 ['With', (knee) => settingsOf(sweep, fields(knee), others(knee))],
                 ['>Time', (knee) => timeOf(fields(knee))],
                 ['>Area', (knee) => area(fields(knee).area_mm2)],
                 ['Limited there by', (knee) => limitName(fields(knee).limit)]
               ]),
       knees.length > MOST_KNEE_ROWS &&
           note(`These are ${MOST_KNEE_ROWS} of ${count(knees.length)}. The curves mark all.`)),
    tiles([
      extreme('Fastest', fastest), extreme('Slowest', slowest),
      [
        'Points', count(sweep.points.length),
        sweep.seeds > 1 && `${sweep.seeds} seeds where the seed matters`
      ]
    ])
  ];
}

function allPointsSection(sweep) {
  const {points} = sweep;
  const list = [
    pointsTable(sweep, points.slice(0, MOST_POINT_ROWS), true),
    points.length > MOST_POINT_ROWS &&
        note(`Cut: the first ${MOST_POINT_ROWS} of ${count(points.length)}. result.json has all.`),
    !sweep.has_reasons &&
        note('Cut: with this many points, only result.json has each one’s reason.')
  ];
  return points.length > 24 ? folded(counted(points.length, 'point'), list) : list;
}

function sweepSettings(sides, catalogue) {
  const column = (side) => {
    const differing = [...side.vary, ...(side.differences ?? [])];
    const common =
        Object.entries(side.config).filter(([key]) => !differing.some((each) => each.key === key));
    return [side.letter ?? 'Value', Object.fromEntries(common)];
  };
  return [
    note(
        'Of the first point that finished, without those that vary. ' +
        'What is auto may differ at others.'),
    settingsTables(sides.map(column), catalogue)
  ];
}

const sweepSummary = (sweep) =>
    el('p',
       `${sweep.command} of ${sweep.vary.map(({key}) => key).join(', ')} · judged by ${
           metricOf(sweep)}`);
const commandOf = (sweep) => code((sweep.arguments ?? []).flat().join(' '));

function sweepPage({sweep, catalogue}) {
  markPoints(sweep);
  const isSize = sweep.command === 'size';
  const hasTimes = sweep.points.some(isFinished);
  return {
    title: sweep.folder,
    summary: [sweepSummary(sweep), el('p', commandOf(sweep))],
    sections: [
      [
        'Verdict',
        () =>
            [(isSize ? sizeVerdict : sweepVerdict)(sweep), failedPoints(sweep),
             severalWorkloads(sweep), warningList(sweep), differencesOf(sweep)]
      ],
      hasTimes && ['Curves', curvesSection],
      hasTimes && ['Heat maps', heatSection],
      hasTimes && ['Pareto front', paretoSection],
      isSize && ['Sensitivity', sensitivitySection],
      ['Points', allPointsSection],
      sweep.config && ['Settings', () => sweepSettings([sweep], catalogue)],
    ].filter(Boolean)
                  .map(([title, section]) => [title, () => section(sweep)])
  };
}
