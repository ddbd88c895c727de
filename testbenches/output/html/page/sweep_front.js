// The Pareto front of time against area.

const MOST_FRONT_ROWS = 40;

const costedPoints = (sweep) =>
    sweep.points.filter((point) => isFinished(point) && isKnown(point.area_mm2));
const frontOf = (sweep) =>
    sweep.pareto.map((index) => sweep.points[index]).sort((a, b) => a.area_mm2 - b.area_mm2);

/** The areas worth a look: the front until it is within 1% of its best, and the answer. */
function areaRange(sweep) {
  const front = frontOf(sweep);
  const low = front[0].area_mm2;
  const level = front.find((point) => point.time_ns <= 1.01 * front.at(-1).time_ns);
  const span = Math.max(level.area_mm2, sweep.points[sweep.best_point]?.area_mm2 ?? 0) - low;
  const whole = largest(costedPoints(sweep).map((point) => point.area_mm2)) - low;
  const shown = span > 0 && whole > 3 * span ? 2 * span : whole;
  return {min: Math.max(low - 0.04 * shown, 0), max: low + 1.04 * shown};
}

/** A study's front, its answer and its other points of `shown`, as data sets. */
function frontLines(side, order, shown) {
  const plotted = (point) => ({x: point.area_mm2, y: point.time_ns, text: pointText(side, point)});
  const captioned = (point) => ({
    ...plotted(point),
    error: point.ci95_ns,
    caption: keysThatVary(side).map((key) => labelOf(side, point, key)).join(', ')
  });
  const front = frontOf(side);
  const onFront = new Set(front);
  const others = shown.filter((point) => point.letter === side.letter && !onFront.has(point));
  return [
    isKnown(side.best_point) &&
        ringed(lettered(side, 'answer'), [captioned(side.points[side.best_point])]),
    line(
        lettered(side, 'Pareto front'), PALETTE[order], front.map(captioned),
        {stepped: true, pointRadius: 4}),
    line(
        lettered(side, 'other points'), side.letter ? `${PALETTE[order]}55` : '#a9b4c0',
        others.map(plotted), {showLine: false})
  ];
}

function paretoSection(sweep) {
  const sides = sidesOf(sweep);
  const ranges = sides.filter((side) => side.pareto.length > 0).map(areaRange);
  const costed = costedPoints(sweep);
  if (ranges.length === 0 || distinct(costed.map((point) => point.area_mm2)).length < 2)
    return missing(
        'No setting here changes the switch’s area, so there is nothing to trade for time.');
  // A side without a front has one area, which must be in view.
  const flat = sides.filter((side) => side.pareto.length === 0).flatMap(costedPoints);
  ranges.push(
      ...flat.slice(0, 1).map(({area_mm2}) => ({min: 0.98 * area_mm2, max: 1.02 * area_mm2})));
  const range = {
    min: smallest(ranges.map(({min}) => min)),
    max: largest(ranges.map(({max}) => max))
  };
  const inRange = costed.filter((point) => point.area_mm2 <= range.max);
  const cut = counted(costed.length - inRange.length, 'larger point');
  const datasets = sides.flatMap((side, order) => frontLines(side, order, inRange));
  const front = sweep.sides ? [] : frontOf(sweep);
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
    front.length > 0 && pointsTable(sweep, front.slice(0, MOST_FRONT_ROWS)),
    front.length > MOST_FRONT_ROWS &&
        note(`Cut: the ${MOST_FRONT_ROWS} smallest of ${front.length}.`)
  ];
}
