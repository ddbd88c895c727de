// Heat maps of pairs of settings, and the Pareto front.

const MOST_HEAT_MAPS = 6;
const MOST_HEAT_CELLS_A_SIDE = 40;
const HEAT_CELLS_THAT_FIT = 12;
const MOST_FRONT_ROWS = 40;
/** So that noise of a fraction of a per cent does not get the whole ramp. */
const LEAST_HEAT_RATIO = 1.1;

function heatCell(sweep, point, heatOf, kneeKey) {
  if (!point) return Object.assign(el('td.untried', '·'), {title: 'not simulated'});
  if (!isFinished(point)) return Object.assign(el('td.failure', 'failed'), {title: point.error});
  const heat = heatOf(point.time_ns);
  const isMarked = point.kneeOf.includes(kneeKey) || point.roles.includes('answer');
  const cell = el(isMarked ? 'td.marked' : 'td', point.meets && '✓ ', time(point.time_ns, 4));
  cell.title = pointText(sweep, point).join('\n');
  Object.assign(cell.style, {background: shade(HEAT, heat), color: heat > 0.72 ? 'white' : INK});
  return cell;
}

function heatMap(sweep, pair, held, heatOf) {
  const [shorter, longer] =
      [...pair].sort((a, b) => triedValues(sweep, a).length - triedValues(sweep, b).length);
  const fitsAcross = triedValues(sweep, longer).length <= HEAT_CELLS_THAT_FIT;
  const [down, across] = fitsAcross ? [shorter, longer] : [longer, shorter];
  const kneeKey = pair.map((key) => sweep.vary[key].key)
                      .find((name) => sweep.knees?.some((knee) => knee.key === name));
  const points = slice(sweep, held, pair);
  const byPlace = new Map(points.map((point) => [`${point.at[down]} ${point.at[across]}`, point]));
  const [rows, cells] = [down, across].map((key) => {
    const all =
        triedValues(sweep, key).filter((at) => points.some((point) => point.at[key] === at));
    const every = Math.ceil(all.length / MOST_HEAT_CELLS_A_SIDE);
    return {key, every, shown: all.filter((_, index) => index % every === 0)};
  });
  const heading = ({key}, at) => el('th', sweep.vary[key].labels[at]);
  return el(
      'figure',
      el('figcaption',
         `${sweep.vary[down].key} down, ${sweep.vary[across].key} across` +
             heldText(sweep, held, pair) + (kneeKey ? `. Knees of ${kneeKey} are outlined.` : '')),
      el('div.scrolls',
         el('table.heat', el('tr', el('th'), cells.shown.map((at) => heading(cells, at))),
            rows.shown.map(
                (row) => el(
                    'tr', heading(rows, row),
                    cells.shown.map(
                        (at) => heatCell(sweep, byPlace.get(`${row} ${at}`), heatOf, kneeKey)))))),
      [rows, cells].map(
          ({key, every}) =>
              every > 1 && note(`Cut: one value in ${every} of ${sweep.vary[key].key} is shown.`)));
}

function heatSection(sweep) {
  const keys = keysThatVary(sweep);
  if (keys.length < 2) return missing('A heat map needs two settings that vary.');
  const pairs = keys.flatMap((key, at) => keys.slice(at + 1).map((other) => [key, other]));
  const times = sweep.points.filter(isFinished).map((point) => point.time_ns);
  const low = Math.max(smallest(times), 0.001);
  const high = Math.max(largest(times), low * LEAST_HEAT_RATIO);
  const heatOf = (ns) => Math.log(Math.max(ns, low) / low) / Math.log(high / low);
  return [
    withMenus(
        sweep, keys.length > 2 ? keys : [],
        (held) => pairs.slice(0, MOST_HEAT_MAPS).map((pair) => heatMap(sweep, pair, held, heatOf))),
    note(
        rampLegend(HEAT, time(low, 4), time(high, 4)), ` of ${metricOf(sweep)}, on a log scale. `,
        sweep.command === 'size' &&
            '✓ meets the target, the answer is outlined, and · was not simulated.',
        pairs.length > MOST_HEAT_MAPS &&
            ` Cut: these are ${MOST_HEAT_MAPS} of ${pairs.length} pairs.`)
  ];
}

/** The areas worth a look: the front until it is within 1% of its best, and the answer. */
function areaRange(sweep, front, costed) {
  const low = front[0].area_mm2;
  const level = front.find((point) => point.time_ns <= 1.01 * front.at(-1).time_ns);
  const span = Math.max(level.area_mm2, sweep.points[sweep.best_point]?.area_mm2 ?? 0) - low;
  const whole = largest(costed.map((point) => point.area_mm2)) - low;
  const shown = span > 0 && whole > 3 * span ? 2 * span : whole;
  return {min: Math.max(low - 0.04 * shown, 0), max: low + 1.04 * shown};
}

function paretoSection(sweep) {
  const costed = sweep.points.filter((point) => isFinished(point) && isKnown(point.area_mm2));
  const front =
      sweep.pareto.map((index) => sweep.points[index]).sort((a, b) => a.area_mm2 - b.area_mm2);
  if (front.length === 0 || distinct(costed.map((point) => point.area_mm2)).length < 2)
    return missing(
        'No setting here changes the switch’s area, so there is nothing to trade for time.');
  const plotted = (point) => ({x: point.area_mm2, y: point.time_ns, text: pointText(sweep, point)});
  const captioned = (point) => ({
    ...plotted(point),
    error: point.ci95_ns,
    caption: keysThatVary(sweep).map((key) => labelOf(sweep, point, key)).join(', ')
  });
  const range = areaRange(sweep, front, costed);
  const inRange = costed.filter((point) => point.area_mm2 <= range.max);
  const cut = counted(costed.length - inRange.length, 'larger point');
  const onFront = new Set(front);
  const datasets = [
    isKnown(sweep.best_point) && ringed('answer', [captioned(sweep.points[sweep.best_point])]),
    line('Pareto front', PALETTE[0], front.map(captioned), {stepped: true, pointRadius: 4}),
    line(
        'other points', '#a9b4c0', inRange.filter((point) => !onFront.has(point)).map(plotted),
        {showLine: false})
  ];
  return [
    chart('Time against the area of one switch', 340, {
      type: 'scatter',
      datasets: datasets.filter((set) => set?.data?.length > 0),
      scales: {
        x: linearAxis('area, mm²', rounded, {...range, ticks: {includeBounds: false}}),
        y: timeScale(sweep, inRange)
      },
      plugins: {marks: {levels: targetLevel(sweep)}, tooltip: tooltip((point) => point.text)}
    }),
    note(
        'Area is rough: it is for comparing settings, and is not a die size. The front is over ' +
            'all points, so a setting that costs no area, such as a cable’s length, ' +
            'is at its best on it.',
        inRange.length < costed.length && ` Cut: ${cut}, none more than 1% faster.`),
    pointsTable(sweep, front.slice(0, MOST_FRONT_ROWS)),
    front.length > MOST_FRONT_ROWS &&
        note(`Cut: the ${MOST_FRONT_ROWS} smallest of ${front.length}.`)
  ];
}
