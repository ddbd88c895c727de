// Looks points up. A sweep's fill a grid; a size search's are sparse.

const isFinished = (point) => !isKnown(point.error);
const labelOf = (sweep, point, key) => sweep.vary[key].labels[point.at[key]];
const keysOf = (sweep) => [...sweep.vary.keys()];
const settingsOf = (sweep, point, keys = keysOf(sweep)) =>
    keys.map((key) => `${sweep.vary[key].key}=${labelOf(sweep, point, key)}`).join(', ');
const timeOf = (point) =>
    time(point.time_ns) + (point.ci95_ns ? ` ± ${time(point.ci95_ns, 2)}` : '');
const metricOf = (sweep) => sweep.metric_label ?? sweep.metric;
/** The two studies of a comparison, or the one. */
const sidesOf = (sweep) => sweep.sides ?? [sweep];
/** In a comparison, says whose the text is. */
const lettered = ({letter}, text) => (letter ? `${letter}: ${text}` : text);

/** Gives each point its `roles`, and the keys that it is the knee of. */
function markPoints(sweep) {
  for (const point of sweep.points) Object.assign(point, {roles: [], kneeOf: []});
  const mark = (index, role) => sweep.points[index]?.roles.push(role);
  mark(sweep.best_point, 'answer');
  mark(sweep.reference_point, 'reference');
  for (const {key, point} of sweep.below ?? []) mark(point, `a step below in ${key}`);
  for (const {key, point} of sweep.knees ?? []) {
    mark(point, `knee of ${key}`);
    sweep.points[point].kneeOf.push(key);
  }
}

/** The indices of a key's values that were tried, by value if it has numbers. */
function triedValues(sweep, key) {
  const {values} = sweep.vary[key];
  const tried = distinct(sweep.points.map((point) => point.at[key]));
  return tried.sort(
      tried.every((at) => isKnown(values[at])) ? (a, b) => values[a] - values[b] : (a, b) => a - b);
}

const keysThatVary = (sweep) => keysOf(sweep).filter((key) => triedValues(sweep, key).length > 1);

function fastestPoint(sweep) {
  return sweep.points.filter(isFinished)
      .reduce((best, point) => (best && best.time_ns <= point.time_ns ? best : point), null);
}

/** How many other points have another time than this one, but an interval that meets its own. */
const rivalsOf = (sweep, point) =>
    sweep.points
        .filter(
            (other) => isFinished(other) && other.time_ns !== point.time_ns &&
                Math.abs(other.time_ns - point.time_ns) <=
                    (other.ci95_ns ?? 0) + (point.ci95_ns ?? 0))
        .length;

/** The points at which every key but the `free` ones is as in `held`. */
function slice(sweep, held, free) {
  return sweep.points.filter(
      (point) => point.at.every((at, key) => free.includes(key) || at === held[key]));
}

/** The answer, or else the fastest point, which in a comparison is one that both sides have. */
function mainPoint(sweep) {
  const matched = {points: sweep.pairs?.map((pair) => pair.a) ?? []};
  return sweep.points[sweep.best_point] ?? fastestPoint(matched) ?? fastestPoint(sweep);
}

/** Shows `draw(held)` under a menu for each of `keys`, starting at the main point. */
function withMenus(sweep, keys, draw) {
  const held = [...mainPoint(sweep).at];
  const content = el('div', draw(held));
  const menus = keys.map((key) => {
    const menu =
        el('select',
           triedValues(sweep, key)
               .map((at) => new Option(sweep.vary[key].labels[at], at, false, at === held[key])));
    menu.addEventListener('change', () => {
      held[key] = Number(menu.value);
      content.replaceChildren(el('div', draw(held)));
      drawCharts();
    });
    return el('label', code(sweep.vary[key].key), menu);
  });
  return [keys.length > 0 && el('p.menus', 'Where a setting is held, hold it at:', menus), content];
}

function pointText(sweep, point) {
  return [
    lettered(point, settingsOf(sweep, point)), `${timeOf(point)}, ${area(point.area_mm2)}`,
    point.limit && `limited by ${limitName(point.limit)}`, ...point.roles
  ].filter(Boolean);
}

function pointsTable(sweep, points, withReasons = false) {
  const outcome = (point) => {
    if (!isFinished(point))
      return el('span.failure', `failed with code ${point.exit_code}: ${point.error}`);
    return point.limit &&
        [limitName(point.limit), withReasons && point.reason && el('small', `: ${point.reason}`)];
  };
  return table(points, [
    ...sweep.vary.map(({key}, at) => [`>${key}`, (point) => labelOf(sweep, point, at)]),
    ['>Time', timeOf], ['The seed decides', (point) => point.seed_dependence?.join(', ')],
    ['>Gb/s', 'bandwidth_Gbps', fixed], ['>busbw, GB/s', 'busbw_GBps', fixed],
    ['>Area', 'area_mm2', area],
    [
      'Target',
      (point) => isKnown(point.meets) &&
          el(point.meets ? 'span.good' : 'span.bad', point.meets ? 'met' : point.miss ?? 'missed',
             point.is_sure === false && ', but within the interval')
    ],
    ['Limited by', outcome], ['Note', (point) => withReasons && point.roles.join('; ')]
  ]);
}
