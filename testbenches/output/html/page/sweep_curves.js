// Time against each setting, with its knees or the search's answer.

const MOST_CURVES = 8;

const narrowestGap = (xs) => smallest(xs.slice(1).map((x, at) => x - xs[at])) / (xs.at(-1) - xs[0]);

/**
 * For `points`. A search's values span decades and crowd at its answer, so they are spaced evenly.
 */
function settingAxis(sweep, key, points) {
  const {key: name, labels, values} = sweep.vary[key];
  const tried =
      triedValues(sweep, key).filter((at) => points.some((point) => point.at[key] === at));
  const numbers = tried.map((at) => values[at]).filter(isKnown);
  const isToScale =
      sweep.command !== 'size' && tried.length > 1 && distinct(numbers).length === tried.length;
  const xs = isToScale ? numbers : [...tried.keys()];
  const [low, high] = [xs[0], xs.at(-1)];
  const isLog = isToScale && low > 0 && narrowestGap(xs.map(Math.log)) > 1.01 * narrowestGap(xs);
  const scaleName = isLog              ? ', log scale' :
      !isToScale && numbers.length > 1 ? ', not to scale' :
                                         '';
  const axis = axisWithTicks(
      name + scaleName, (x) => shortened(labels[tried[xs.indexOf(x)]], 20), xs, isLog);
  // Chart.js would skip every nth tick, which suits only even steps.
  axis.ticks.autoSkip = false;
  axis.afterBuildTicks = (scale) => {
    const placeOf = (x) =>
        (isLog ? Math.log(x / low) / Math.log(high / low) : (x - low) / (high - low));
    const room =
        8 * (largest(tried.map((at) => Math.min(labels[at].length, 20))) + 2) / scale.maxWidth;
    scale.ticks = [];
    for (const value of xs) {
      if (scale.ticks.length === 0 || placeOf(value) - placeOf(scale.ticks.at(-1).value) >= room)
        scale.ticks.push({value});
    }
  };
  const pad = isLog ? (high / low) ** 0.04 : isToScale ? 0.04 * (high - low) : 0.4;
  return {
    isOrdered: numbers.length > 1,
    xOf: (at) => xs[tried.indexOf(at)],
    axis: {...axis, min: isLog ? low / pad : low - pad, max: isLog ? high * pad : high + pad}
  };
}

/** The key that gets a curve for each of its values. */
function curvesKey(sweep, key) {
  return sweep.command === 'size' ?
      undefined :
      keysThatVary(sweep).find(
          (other) => other !== key && triedValues(sweep, other).length <= MOST_CURVES);
}

function heldText(sweep, held, free) {
  const keys = keysThatVary(sweep).filter((key) => !free.includes(key));
  if (keys.length === 0) return '';
  return held ?
      `, at ${settingsOf(sweep, {at: held}, keys)}` :
      `, ${
          sweep.sides.filter(mainPoint)
              .map((side) => side.letter + heldText(sweep, mainPoint(side).at, free).slice(1))
              .join(' and ')}`;
}

const targetLevel = (sweep) =>
    sidesOf(sweep)
        .filter((side) => isKnown(side.limit_ns))
        .map(
            (side) => ({y: side.limit_ns, text: lettered(side, `target: ${time(side.limit_ns)}`)}));

function timeScale(sweep, points) {
  const times = points.flatMap((point) => [point.time_ns, point.time_ns + (point.ci95_ns ?? 0)]);
  const all = [...times, ...targetLevel(sweep).map((level) => level.y)];
  return {suggestedMax: largest(all), ...fittingAxis(shortened(metricOf(sweep), 40), time, all)};
}

function ringed(label, data) {
  return {
    label,
    data,
    pointRadius: 8,
    pointHoverRadius: 9,
    borderWidth: 2,
    pointHoverBorderWidth: 2,
    borderColor: INK,
    backgroundColor: 'transparent'
  };
}

/** Without `held`, each side's other keys are held at its own main point. */
function curveChart(sweep, key, held) {
  const name = sweep.vary[key].key;
  const by = curvesKey(sweep, key);
  const points =
      sidesOf(sweep).flatMap((side) => slice(side, held ?? mainPoint(side)?.at ?? [], [key, by]));
  const {isOrdered, xOf, axis} = settingAxis(sweep, key, points);
  points.sort((a, b) => xOf(a.at[key]) - xOf(b.at[key]));
  const finished = points.filter(isFinished);
  const title = `Against ${name}${heldText(sweep, held, [key, by])}`;
  if (finished.length === 0)
    return el('figure', el('figcaption', title), missing('No point here finished.'));
  // A failed point leaves a gap in its curve.
  const plotted = (point) => ({
    x: xOf(point.at[key]),
    y: isFinished(point) ? point.time_ns : NaN,
    error: point.ci95_ns,
    text: pointText(sweep, point)
  });
  // A curve has one colour in both sides, and B's is dashed.
  const curvesOf = (side, order) => {
    const curve = (label, index, own) => line(label, colourAt(index), own.map(plotted), {
      showLine: isOrdered,
      pointRadius: isOrdered ? 3 : 5,
      ...(order > 0 && {borderDash: [6, 4], pointStyle: 'rectRot', backgroundColor: 'white'})
    });
    const own = points.filter((point) => point.letter === side.letter);
    if (!isKnown(by))
      return [curve(side.letter ? lettered(side, side.folder) : 'simulated', order, own)];
    return triedValues(sweep, by).map(
        (at, index) => curve(
            lettered(
                side, `${index === 0 ? `${sweep.vary[by].key}=` : ''}${sweep.vary[by].labels[at]}`),
            index, own.filter((point) => point.at[by] === at)));
  };
  const marked = (label, own) =>
      own.length > 0 && ringed(label, own.map((point) => ({
                                                ...plotted(point),
                                                error: 0,
                                                caption: lettered(point, labelOf(sweep, point, key))
                                              })));
  const datasets = [
    ...sidesOf(sweep).flatMap(curvesOf).filter((set) => !sweep.sides || set.data.length > 0),
    marked('knee', finished.filter((point) => point.kneeOf.includes(name))),
    marked('answer', finished.filter((point) => point.roles.includes('answer')))
  ].filter(Boolean);
  return chart(title, 320, {
    type: 'scatter',
    datasets,
    scales: {x: axis, y: timeScale(sweep, finished)},
    plugins: {marks: {levels: targetLevel(sweep)}, tooltip: tooltip((point) => point.text)}
  });
}

function curvesSection(sweep) {
  const keys = keysThatVary(sweep);
  if (keys.length === 0) return missing('No setting took more than one value.');
  const isHeld = (key) => keys.some((other) => other !== key && curvesKey(sweep, other) !== key);
  const draw = (held) => el('div.grid', keys.map((key) => curveChart(sweep, key, held)));
  const seeds = distinct(sidesOf(sweep).map((side) => side.seeds)).filter((each) => each > 1);
  return [
    // Two searches share few points, since each stays near its own answer.
    sweep.sides && sweep.command === 'size' ? draw() : withMenus(sweep, keys.filter(isHeld), draw),
    note(
        'Only the dots were simulated; lines join them to guide the eye.',
        sweep.points.some((point) => point.ci95_ns > 0) &&
            ` Bars are 95% confidence intervals over ${seeds.join(' and ')} seeds.`)
  ];
}
