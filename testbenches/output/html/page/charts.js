// What all charts share.

const undrawnCharts = [];

function setUpCharts() {
  Object.assign(Chart.defaults, {animation: false, maintainAspectRatio: false, color: MUTED});
  Chart.defaults.borderColor = '#e8ecf0';
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Object.assign(Chart.defaults.plugins.legend, {align: 'end'});
  Object.assign(Chart.defaults.plugins.legend.labels, {boxWidth: 14, boxHeight: 8});
  Chart.defaults.elements.line.borderWidth = 2;
  Chart.register(rectanglesController(), {id: 'marks', afterDatasetsDraw: drawMarks});
}

/**
 * `options` are those of Chart.js. The chart appears at the next drawCharts(), since it takes its
 * size from the document.
 */
function chart(title, height, {type, labels, datasets, ...options}, plugins = []) {
  const canvas = el('canvas');
  canvas.setAttribute('role', 'img');
  canvas.setAttribute('aria-label', title);
  const frame = el('div.chart', canvas);
  frame.style.height = `${height}px`;
  undrawnCharts.push([canvas, {type, data: {labels, datasets}, options, plugins}]);
  return el('figure', el('figcaption', title), frame);
}

function drawCharts() {
  for (const drawn of Object.values(Chart.instances)) {
    if (!drawn.canvas.isConnected) drawn.destroy();
  }
  for (const [canvas, config] of undrawnCharts.splice(0)) new Chart(canvas, config);
}

/** Of a data set. */
function line(label, colour, data, more = {}) {
  return {label, data, borderColor: colour, backgroundColor: colour, showLine: true, ...more};
}

const axisTitle = (text) => ({display: Boolean(text), text});

/** From zero, so that a small difference looks small. */
function linearAxis(title, format, more = {}) {
  return {
    type: 'linear',
    beginAtZero: true,
    title: axisTitle(title),
    ticks: {maxTicksLimit: 7, callback: (value) => format(value)},
    ...more
  };
}

/** With ticks at powers of ten, and at 2 and 5 times those where there is room. */
function logAxis(title, format, values) {
  const [low, high] = [smallest(values), largest(values)];
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); power <= Math.ceil(Math.log10(high)); ++power)
    ticks.push(...(high / low > 300 ? [1] : [1, 2, 5]).map((digit) => digit * 10 ** power));
  const min = ticks.findLast((tick) => tick <= low);
  const max = ticks.find((tick) => tick >= high && tick > min) ?? 2 * min;
  return {
    ...axisWithTicks(
        `${title}, log scale`, format, ticks.filter((tick) => tick >= min && tick <= max), true),
    min,
    max
  };
}

/** Logarithmic if the values are too far apart for a line from zero. */
function fittingAxis(title, format, values) {
  const low = smallest(values);
  return low > 0 && largest(values) > 10 * low ? logAxis(title, format, values) :
                                                 linearAxis(title, format, {grace: '5%'});
}

function axisWithTicks(title, format, values, isLogarithmic) {
  return {
    type: isLogarithmic ? 'logarithmic' : 'linear',
    title: axisTitle(title),
    afterBuildTicks: (axis) => {
      axis.ticks = values.map((value) => ({value}));
    },
    ticks: {maxRotation: 0, autoSkipPadding: 10, callback: (value) => format(value)}
  };
}

/** Ticks at round binary sizes. */
function bytesAxis(most) {
  const stepSize = 2 ** Math.ceil(Math.log2(Math.max(most, 4) / 4));
  return {
    type: 'linear',
    min: 0,
    max: Math.ceil(most / stepSize) * stepSize,
    ticks: {stepSize, callback: (value) => bytes(value)}
  };
}

/** `describe` takes a point and its data set, and gives one line or several. */
function tooltip(describe) {
  return {callbacks: {title: () => '', label: (item) => describe(item.raw, item.dataset)}};
}

/** Draws the options' `levels` ({y, text}), and each point's `error` bar and `caption`. */
function drawMarks({ctx, chartArea, scales, data}, _, options) {
  const stroke = (...corners) => {
    ctx.beginPath();
    corners.forEach(([x, y]) => ctx.lineTo(x, y));
    ctx.stroke();
  };
  const captions = [];
  const write = (text, x, y) => {
    const width = ctx.measureText(text).width;
    const left = Math.min(x, chartArea.right - width);
    const base = y < chartArea.top + 10 ? y + 30 : y;
    if (captions.some(
            (other) => Math.abs(other.base - base) < 13 && left < other.left + other.width + 4 &&
                other.left < left + width + 4))
      return;
    captions.push({left, base, width});
    Object.assign(ctx, {strokeStyle: 'white', lineWidth: 3, fillStyle: INK});
    ctx.strokeText(text, left, base);
    ctx.fillText(text, left, base);
  };
  ctx.save();
  Object.assign(ctx, {font: `12px ${Chart.defaults.font.family}`, textAlign: 'left'});
  for (const level of options.levels ?? []) {
    const y = scales.y.getPixelForValue(level.y);
    Object.assign(ctx, {strokeStyle: INK, lineWidth: 1});
    ctx.setLineDash([5, 4]);
    stroke([chartArea.left, y], [chartArea.right, y]);
    ctx.setLineDash([]);
    write(level.text, chartArea.right, y < chartArea.top + 15 ? y - 16 : y - 8);
  }
  data.datasets.forEach((set, index) => {
    if (!scales.x.chart.isDatasetVisible(index)) return;
    for (const point of set.data.filter((each) => each?.error || each?.caption)) {
      const x = scales.x.getPixelForValue(point.x);
      if (x < chartArea.left || x > chartArea.right) continue;
      const yOf = (offset) => Math.min(
          chartArea.bottom, scales.y.getPixelForValue(Math.max(point.y + offset, scales.y.min)));
      if (point.caption) write(point.caption, x + 9, yOf(0) - 10);
      if (!point.error) continue;
      Object.assign(ctx, {strokeStyle: set.borderColor, lineWidth: 1});
      const [top, bottom] = [yOf(point.error), yOf(-point.error)];
      stroke([x - 4, top], [x + 4, top], [x, top], [x, bottom], [x - 4, bottom], [x + 4, bottom]);
    }
  });
  ctx.restore();
}
