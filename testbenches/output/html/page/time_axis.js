// Charts over simulated time share one axis, and zoom together.

const TIME_CHART_MARGIN = 170;
const timeCharts = new Set();

/** Of all the runs on the page. */
function lastTime(runs) {
  return largest(
      runs.flatMap((run) => [1, run.timeline?.end_ns ?? 0, run.history?.times_ns.at(-1) ?? 0]));
}

function timeChart(title, height, end, {y, margin, ...rest}) {
  const x = {
    type: 'linear',
    min: 0,
    max: end,
    afterFit: (axis) => {
      axis.paddingRight = 24;
    },
    ticks: {maxTicksLimit: 9, maxRotation: 0, includeBounds: false, callback: (ns) => time(ns, 9)}
  };
  const afterFit = (axis) => {
    axis.width = margin ?? TIME_CHART_MARGIN;
  };
  const zoom = {id: 'zoom', afterInit: (drawn) => zoomByDragging(drawn, end)};
  return chart(title, height, {...rest, scales: {x, y: {...y, afterFit}}}, [zoom]);
}

function showTimes(min, max) {
  for (const drawn of timeCharts) {
    Object.assign(drawn.options.scales.x, {min, max});
    drawn.update();
  }
}

function zoomByDragging(drawn, end) {
  const {canvas} = drawn;
  const band = el('div.band');
  let from = null;
  const within = (event) =>
      Math.min(Math.max(event.offsetX, drawn.chartArea.left), drawn.chartArea.right);
  timeCharts.add(drawn);
  canvas.classList.add('zooms');
  canvas.addEventListener('dblclick', () => showTimes(0, end));
  canvas.addEventListener('pointerdown', (event) => {
    if (event.button !== 0) return;
    from = within(event);
    if (event.isTrusted) canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener('pointermove', (event) => {
    if (from === null) return;
    band.style.left = `${Math.min(from, within(event))}px`;
    band.style.width = `${Math.abs(from - within(event))}px`;
    canvas.after(band);
  });
  const endDrag = (event) => {
    const ends = [from, within(event)].sort((a, b) => a - b);
    const [min, max] = ends.map((pixel) => drawn.scales.x.getValueForPixel(pixel));
    if (event.type === 'pointerup' && from !== null && ends[1] - ends[0] > 5 && max - min > 1)
      showTimes(min, max);
    from = null;
    band.remove();
  };
  canvas.addEventListener('pointerup', endDrag);
  canvas.addEventListener('pointercancel', endDrag);
}
