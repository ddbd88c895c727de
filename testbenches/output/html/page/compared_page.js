// The page of two sweeps, or of two size searches.

const MOST_PAIR_ROWS = 500;
/** The flags that choose the hardware or how it is used, and leave the work as it is. */
const FABRIC_FLAGS = /^--(set|preset|config|algo|seed|exact|rtl|rtl-library)\b/;
const FINDINGS = new Map([
  ['faster', 'B is faster'], ['slower', 'B is slower'], ['same', 'The same time'],
  ['within_intervals', 'Within the seeds’ intervals'], ['one_draw', 'One draw, so maybe chance'],
  ['failed', 'A or B failed']
]);

/**
 * Puts both studies on the axes that they share. Returns them as one, which has them as `sides`.
 */
function joined({sides, vary, places, pairs}) {
  sides.forEach((side, index) => {
    markPoints(side);
    const letter = 'AB'[index];
    Object.assign(side, {letter, vary});
    side.points.forEach((point, at) => Object.assign(point, {letter, at: places[index][at]}));
  });
  const [a, b] = sides;
  return {
    sides,
    vary,
    command: a.command,
    metric_label: metricOf(a.points.some(isFinished) ? a : b),
    points: [...a.points, ...b.points],
    pairs: pairs.map((pair) => ({...pair, a: a.points[pair.a], b: b.points[pair.b]}))
  };
}

/** For each side, the flags with their values that the other's command lacks. */
function ownWords(sides) {
  const [a, b] = sides.map((side) => (side.arguments ?? []).flat().join(' ').split(/ (?=-)/));
  return [a.filter((part) => !b.includes(part)), b.filter((part) => !a.includes(part))];
}

function whatDiffers({sides, pairs}, unlike) {
  const [a, b] = ownWords(sides);
  const ran = pairs.filter(({finding}) => finding !== 'failed').length;
  const where = (each) =>
      each.pairs < ran && `at ${count(each.pairs)} of ${counted(ran, 'matched point')}`;
  const rows = [
    a.length + b.length > 0 && ['Only in its command', a.join(' '), b.join(' ')],
    ...unlike.map((each) => [code(each.key), each.a.join(', '), each.b.join(', '), where(each)])
  ].filter(Boolean);
  const cell = (at) => (row) => shortened(row[at], 100) || '–';
  return [
    rows.length === 0 ? note('A and B have the same command and settings.') :
                        table(
                            rows,
                            [
                              ['What differs', (row) => row[0]], ['A', cell(1)], ['B', cell(2)],
                              ['Only', (row) => row[3]]
                            ]),
    unlike.length > 0 && ran === 0 &&
        note('No point ran in both, so these are the settings of the first that ran in each.')
  ];
}

function comparisonWarnings({sides}, caveats) {
  const isOtherWork = ownWords(sides).flat().some((part) => !FABRIC_FLAGS.test(part));
  return warningList({
    warnings: [
      ...caveats,
      isOtherWork &&
          'A and B may have run different workloads, so the change may not be the fabric’s alone.'
    ].filter(Boolean)
  });
}

const pairChange = ({a, b}) => change(a.time_ns, b.time_ns);

/** How many pairs have each finding, and the largest of the changes that are sure. */
function findingTiles(both) {
  return tiles([...FINDINGS].map(([finding, title]) => {
    const pairs = both.pairs.filter((pair) => pair.finding === finding);
    if (pairs.length === 0) return null;
    const size = ({a, b}) => Math.abs(Math.log(b.time_ns / a.time_ns));
    const most = ['faster', 'slower'].includes(finding) &&
        pairs.reduce((best, pair) => (size(pair) > size(best) ? pair : best));
    return [
      title, `at ${count(pairs.length)} of ${counted(both.pairs.length, 'point')}`,
      most && `most at ${settingsOf(both, most.a)}: ${pairChange(most)}`
    ];
  }));
}

/** A row for each curve that has a knee in either sweep. */
function kneesCompared(both) {
  const curves = new Map();
  for (const point of both.points) {
    for (const name of point.kneeOf) {
      const key = both.vary.findIndex((axis) => axis.key === name);
      const others = keysThatVary(both).filter((other) => other !== key);
      const id = `${key} ${others.map((other) => point.at[other])}`;
      if (!curves.has(id)) curves.set(id, {name, key, others, point});
      curves.get(id)[point.letter] = point;
    }
  }
  const kneeIn = (side) => ({key, point, [side.letter]: knee}) => {
    if (knee) return [el('b', labelOf(both, knee, key)), ` at ${timeOf(knee)}`];
    return slice(side, point.at, [key]).length > 0 ? 'none' : 'not swept';
  };
  return el(
      'div.verdict', el('h3', curves.size > 0 ? 'Where the curves flatten' : 'No curve has a knee'),
      curves.size > 0 &&
          table(
              [...curves.values()].slice(0, MOST_KNEE_ROWS),
              [
                ['Knee of', 'name', code],
                ['With', (row) => settingsOf(both, row.point, row.others)],
                ...both.sides.map((side) => [side.letter, kneeIn(side)])
              ]),
      curves.size > MOST_KNEE_ROWS &&
          note(`These are ${MOST_KNEE_ROWS} of ${count(curves.size)}. The curves mark all.`));
}

function answersCompared(both) {
  const answerOf = (side) => side.points[side.best_point];
  const figure = (label, read, format) => {
    const [a, b] = both.sides.map(read);
    return [label, format(a), format(b), isKnown(a) && isKnown(b) && change(a, b)];
  };
  const ofKey = ({key, values}, at) => {
    const place = (side) => answerOf(side)?.at[at];
    const [, , , difference] = figure(key, (side) => values[place(side)], String);
    return [code(key), ...both.sides.map((side) => both.vary[at].labels[place(side)]), difference];
  };
  const ofTime = (label, pointOf) =>
      [label,
       ...both.sides.map(pointOf).map((point) => point && isFinished(point) && timeOf(point))];
  const rows = [
    ...both.vary.map(ofKey), figure('Switch area, rough', (side) => answerOf(side)?.area_mm2, area),
    ofTime('Time at the answer', answerOf),
    ofTime('Reference', (side) => side.points[side.reference_point]),
    ['Target', ...both.sides.map((side) => time(side.limit_ns))]
  ];
  const isUnsure =
      (side) => [answerOf(side), ...(side.below ?? []).map(({point}) => side.points[point])].some(
          (point) => point?.is_sure === false);
  return [
    table(
        rows,
        [
          ['The answers', (row) => row[0]], ['>A', (row) => row[1] || '–'],
          ['>B', (row) => row[2] || '–'], ['>B against A', (row) => row[3]]
        ]),
    both.sides.filter(isUnsure).map(
        ({letter}) =>
            note(`Other seeds could move ${letter}’s answer, so a small difference is no finding.`))
  ];
}

function comparedVerdict(both, {unlike, caveats}) {
  const isSize = both.command === 'size';
  const ownRemarks = (side) => [failedPoints(side), severalWorkloads(side), warningList(side)];
  return [
    isSize ? sideBySide(both.sides, (side) => [answerBox(side), holdsFor(side)]) :
             [findingTiles(both), kneesCompared(both)],
    comparisonWarnings(both, caveats),
    columns(isSize && answersCompared(both), whatDiffers(both, unlike)),
    both.sides.some((side) => ownRemarks(side).some(Boolean)) && sideBySide(both.sides, ownRemarks)
  ];
}

function pairsSection(both) {
  const {pairs} = both;
  if (pairs.length === 0) return missing('A and B have no point with the same values.');
  const timeCell = (point) => (isFinished(point) ? timeOf(point) : el('span.failure', 'failed'));
  const finding = (pair) => {
    if (['faster', 'slower', 'same'].includes(pair.finding)) return pairChange(pair);
    return pair.finding !== 'failed' && el('small', FINDINGS.get(pair.finding).toLowerCase());
  };
  const alone = both.sides.map((side) => side.points.length - pairs.length);
  return [
    table(
        pairs.slice(0, MOST_PAIR_ROWS),
        [
          ...both.vary.map(({key}, at) => [`>${key}`, (pair) => labelOf(both, pair.a, at)]),
          ['>A', 'a', timeCell], ['>B', 'b', timeCell], ['>B against A', finding],
          ['>A’s area', (pair) => area(pair.a.area_mm2)],
          ['>B’s area', (pair) => area(pair.b.area_mm2)],
          ['A is limited by', (pair) => limitName(pair.a.limit)],
          ['B is limited by', (pair) => limitName(pair.b.limit)]
        ]),
    pairs.length > MOST_PAIR_ROWS &&
        note(`Cut: the first ${MOST_PAIR_ROWS} of ${count(pairs.length)}.`),
    largest(alone) > 0 &&
        note(`Without a match: ${counted(alone[0], 'point')} of A and ${count(alone[1])} of B.`)
  ];
}

function comparedPage(data) {
  const both = joined(data);
  const {sides} = both;
  const hasTimes = both.points.some(isFinished);
  const withSettings = sides.filter((side) => side.config);
  return {
    title: sides.map((side) => side.folder).join(' and '),
    summary: [
      sweepSummary(both),
      sides.map((side) => el('p', el(`span.letter.${side.letter}`, side.letter), commandOf(side)))
    ],
    sections: [
      ['Verdict', () => comparedVerdict(both, data)],
      hasTimes && ['Curves', () => curvesSection(both)],
      ['Matched points', () => pairsSection(both)],
      hasTimes && ['Pareto front', () => paretoSection(both)],
      both.command === 'size' && ['Sensitivity', () => oneAboveOther(sides, sensitivitySection)],
      ['Points', () => oneAboveOther(sides, allPointsSection)],
      withSettings.length > 0 && ['Settings', () => sweepSettings(withSettings, data.catalogue)],
    ].filter(Boolean)
  };
}
