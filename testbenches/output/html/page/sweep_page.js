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

function sizeVerdict(sweep) {
  const [best, reference] = [sweep.best_point, sweep.reference_point].map((at) => sweep.points[at]);
  const evidence = distinct([
    best, ...(sweep.below ?? []).map(({point}) => sweep.points[point]), reference
  ].filter(Boolean));
  return [
    el(sweep.met ? 'div.verdict' : 'div.verdict.failed',
       el('h3',
          sweep.met && best ? `Smallest: ${settingsOf(sweep, best)}` : 'The target was not met'),
       el('p.lead', sweep.answer)),
    tiles([
      best && ['Time at the answer', timeOf(best)],
      isKnown(sweep.limit_ns) && ['Target', time(sweep.limit_ns)],
      reference && isFinished(reference) &&
          ['Reference', timeOf(reference), settingsOf(sweep, reference)],
      isKnown(best?.area_mm2) && ['Switch area, rough', area(best.area_mm2)],
      ['Points simulated', count(sweep.points.length)]
    ]),
    evidence.length > 0 && pointsTable(sweep, evidence, true),
    // Only the first release searched on windows.
    sweep.windows?.map(
        (window) => note(
            `The search ran on calls ${window.first_call} to ${window.last_call}, ` +
            `of ${count(window.of_calls)} in workload ${window.workload + 1}. ` +
            'The points here are of the whole.'))
  ];
}

function sensitivitySection({sensitivity, met}) {
  if (!met) return missing('There is no answer to vary.');
  if (!sensitivity) return missing('The assumed settings were not varied.', '--sensitivity');
  const answer = (values, error) => {
    if (values) return Object.values(values).join(', ');
    return Object.assign(
        el('span.failure', error ? 'cannot run' : 'not met'), {title: error ?? ''});
  };
  const listOf = (settings) => table(settings, [
    ['Varied alone', 'key', code], ['>At', 'low'],
    ['the answer is', (each) => answer(each.answer_at_low, each.error_at_low)], ['>and at', 'high'],
    ['it is', (each) => answer(each.answer_at_high, each.error_at_high)],
    ['>Swing, in steps', 'swing', count]
  ]);
  const moving =
      sensitivity.settings.filter((each) => each.swing > 0).sort((a, b) => b.swing - a.swing);
  const unsure = sensitivity.settings.filter((each) => each.is_sure === false);
  const still =
      sensitivity.settings.filter((each) => !moving.includes(each) && !unsure.includes(each));
  return [
    tiles(Object.entries(sensitivity.range)
              .map(
                  ([key, {low, high}]) =>
                      [key, low === high ? low : `${low} to ${high}`,
                       'as assumed and fitted settings vary'])),
    moving.length > 0 && listOf(moving),
    unsure.length > 0 &&
        note(
            'These moved it within the seeds’ intervals, so raise --seeds to tell: ',
            unsure.map(({key}) => key).join(', ')),
    still.length > 0 && folded(`${counted(still.length, 'setting')} did not move it`, listOf(still))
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

function sweepSettings(sweep, catalogue) {
  const differing = [...sweep.vary, ...(sweep.differences ?? [])];
  const common =
      Object.entries(sweep.config).filter(([key]) => !differing.some((each) => each.key === key));
  return [
    note(
        'Of the first point that finished, without those that vary. ' +
        'What is auto may differ at others.'),
    settingsTables([['Value', Object.fromEntries(common)]], catalogue)
  ];
}

function sweepPage({sweep, catalogue}) {
  markPoints(sweep);
  const isSize = sweep.command === 'size';
  const hasTimes = sweep.points.some(isFinished);
  const words = sweep.arguments ?? [];
  return {
    title: sweep.folder,
    summary: [
      el('p',
         `${sweep.command} of ${sweep.vary.map(({key}) => key).join(', ')} · judged by ` +
             metricOf(sweep)),
      words.length > 0 && el('p', code(words.flat().join(' ')))
    ],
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
      sweep.config && ['Settings', sweepSettings],
    ].filter(Boolean)
                  .map(([title, section]) => [title, () => section(sweep, catalogue)])
  };
}
