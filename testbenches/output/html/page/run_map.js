// The fabric, twice: coloured by load and by stall.

const MAP_WIDTH = 560;
const MAP_MARGIN = 62;
const MAP_ROW_PITCH = 96;
const BOX_HEIGHT = 16;

function boxName(box) {
  return box.devices === 1 ? box.first : `${box.first} … ${box.last} (${box.devices} devices)`;
}

/** 'leaf' of leaf0 to leaf7. */
function rowName(row, boxes) {
  const stems = distinct(
      boxes.flatMap((box) => [box.first, box.last]).map((name) => name.replace(/\d+$/, '')));
  if (row === 0) return 'HCA';
  return stems.length === 1 && /^[a-z]{1,7}$/.test(stems[0]) ? stems[0] : 'switch';
}

function placeBoxes({boxes, bundles}) {
  const rows = distinct(boxes.map((box) => box.row));
  const arcsOnTop = bundles.some(
      ({from, to}) => boxes[from].row === rows[0] && boxes[to].row === rows[0] && from !== to);
  const top = arcsOnTop ? MAP_ROW_PITCH : 14;
  const pitch = rows.length === 2 && !arcsOnTop ? 1.4 * MAP_ROW_PITCH : MAP_ROW_PITCH;
  const placed = boxes.map((box) => {
    const row = boxes.filter((other) => other.row === box.row);
    const room = (MAP_WIDTH - MAP_MARGIN) / row.length;
    return {
      ...box,
      x: MAP_MARGIN + room * (row.indexOf(box) + 0.5),
      y: top + pitch * rows.indexOf(box.row),
      width: Math.min(0.84 * room, 90)
    };
  });
  return {rows, placed, height: placed.at(-1).y + 14};
}

/** From a box to the middle of its cables to another. Those within a row arch over it. */
function halfCable(from, to) {
  const middle = (from.x + to.x) / 2;
  if (from.row !== to.row) {
    const edge = Math.sign(to.y - from.y) * BOX_HEIGHT / 2;
    return `M${from.x} ${from.y + edge}L${middle} ${(from.y + to.y) / 2}`;
  }
  const base = from.y - BOX_HEIGHT / 2;
  const peak = base - 12 - (MAP_ROW_PITCH - 26) * Math.abs(to.x - from.x) / MAP_WIDTH;
  return `M${from.x} ${base}Q${(3 * from.x + middle) / 4} ${peak} ${middle} ${peak}`;
}

function spreadText(bundle, measure) {
  const {most, mean, port} = bundle[measure];
  return bundle.ports === 1 ?
      `${measure} ${percent(most)} at ${port}` :
      `${measure} ${percent(most)} at ${port}; mean of ${bundle.ports} ports ${percent(mean)}`;
}

function mapDrawing(map, measure, ramp) {
  const {rows, placed, height} = placeBoxes(map);
  const rising = [...map.bundles].sort((a, b) => a[measure].most - b[measure].most);
  const worstOf = new Map(rising.map((bundle) => [bundle.from, bundle[measure]]));
  const thickness = Math.min(Math.max(22 / Math.sqrt(rising.length), 0.5), 3);
  const cables =
      rising.filter(({from, to}) => from !== to)
          .map(
              (bundle) =>
                  svg('path', {
                    d: halfCable(placed[bundle.from], placed[bundle.to]),
                    fill: 'none',
                    stroke: shade(ramp, bundle[measure].most),
                    'stroke-width': thickness * (0.7 + 0.6 * bundle[measure].most)
                  },
                      svg('title', {},
                          `${boxName(placed[bundle.from])} → ${boxName(placed[bundle.to])}\n` +
                              `${spreadText(bundle, 'load')}\n${spreadText(bundle, 'stall')}`)));
  const boxes = placed.map((box, index) => {
    const {most, port} = worstOf.get(index) ?? {most: 0, port: 'no port'};
    const fits = (text) => 5.8 * text.length + 3 < box.width;
    const numbers = box.first.match(/\d+/g)?.join('.') ?? '';
    const label = (box.devices > 1 ? [`×${box.devices}`] : [box.first, numbers]).find(fits);
    return svg(
        'g', {},
        svg('title', {}, `${boxName(box)}\nhighest ${measure}: ${percent(most)} at ${port}`),
        svg('rect', {
          x: box.x - box.width / 2,
          y: box.y - BOX_HEIGHT / 2,
          width: box.width,
          height: BOX_HEIGHT,
          rx: 2,
          fill: shade(ramp, most),
          class: 'box'
        }),
        svg('text', {x: box.x, y: box.y + 3.3, class: most > 0.55 ? 'name on-dark' : 'name'},
            label));
  });
  const rowLabels = rows.map((row) => {
    const own = placed.filter((box) => box.row === row);
    const devices = own.reduce((sum, box) => sum + box.devices, 0);
    return [
      svg('text', {x: 0, y: own[0].y - 1, class: 'row'}, rowName(row, own)),
      svg('text', {x: 0, y: own[0].y + 10, class: 'row count'}, `×${count(devices)}`)
    ];
  });
  return svg(
      'svg', {
        viewBox: `0 0 ${MAP_WIDTH} ${height}`,
        role: 'img',
        'aria-label': `The fabric by ${measure}`
      },
      cables, boxes, rowLabels);
}

function mapFigure(map, measure, title, ramp) {
  return el(
      'figure', el('figcaption', title, rampLegend(ramp, '0', '100%')),
      mapDrawing(map, measure, ramp));
}

function portsTable(title, ports) {
  return ports.length > 0 && table(ports, [
           [title, 'port'], ['Toward', 'to'], ['>Load', 'load', percent],
           ['>Stall', 'stall', percent]
         ]);
}

function dropsTable(run) {
  return listTable(run, 'drops', 'those with most packets', [
    ['Dropped for', 'reason', spaced], ['At', 'place'],
    ['Flow', (drop) => `${drop.from} → ${drop.to}`], ['>Packets', 'packets', count],
    ['>First', 'first_ns', time], ['>Last', 'last_ns', time]
  ]);
}

function mapOf(run) {
  if (!run.map) return noHistory(run);
  const {map} = run;
  const span = run.history.communicating_ns;
  return [
    columns(
        mapFigure(map, 'load', 'Load: sending', BLUES),
        mapFigure(map, 'stall', 'Stall: idle for lack of credit, or paused', REDS)),
    note(
        `Shares of the ${isKnown(span) ? time(span) : 'time'} in which anything communicated. `,
        run.command === 'run' &&
            'The verdict judges a host link by one rank’s time, so its share can be higher. ',
        run.command === 'traffic' &&
            'That includes the warm-up and the drain, which a measured throughput leaves out. ',
        'Each half of a cable has the colour of the port that sends from that end, and a box ' +
            'that of its worst port. Point at one for its figures.',
        map.bundles.some((bundle) => bundle.ports > 1) &&
            ' Aggregated: a line stands for several cables, and shows the worst.',
        map.boxes.some((box) => box.devices > 1) &&
            ` A box stands for up to ${largest(map.boxes.map((box) => box.devices))} devices.`),
    table(
        map.tiers,
        [
          ['Links', (tier) => `${tier.tier}, ${tier.direction}`], ['>Ports', 'ports', count],
          ['>Mean load', (tier) => percent(tier.load.mean)],
          ['>Highest load', (tier) => percent(tier.load.most)],
          ['>Mean stall', (tier) => percent(tier.stall.mean)],
          ['>Highest stall', (tier) => percent(tier.stall.most)]
        ]),
    folded(
        'The busiest and the most stalled ports',
        columns(
            portsTable('Busiest', map.busiest),
            portsTable('Most stalled', map.most_stalled) || note('No port stalled.'))),
    dropsTable(run)
  ];
}

const mapSection = (runs) => sideBySide(runs, mapOf);
