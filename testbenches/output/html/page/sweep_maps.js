// Heat maps of pairs of settings.

const MOST_HEAT_MAPS = 6;
const MOST_HEAT_CELLS_A_SIDE = 40;
const HEAT_CELLS_THAT_FIT = 12;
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
