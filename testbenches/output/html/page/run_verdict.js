// What limited a run, and its main figures.

const LIMIT_NAMES = new Map([
  ['alu', 'ALU'], ['pcie', 'PCIe'], ['nvlink', 'NVLink'], ['pfc', 'PFC'], ['hca', 'HCA'],
  ['gpu', 'GPU'], ['rtl', 'RTL']
]);
const STEP_LIMITS = ['compute', 'straggler', 'host', 'bubble', 'unsimulated'];
const limitName =
    ifKnown((kind) => kind.split('_').map((word) => LIMIT_NAMES.get(word) ?? word).join(' '));

function adviceDetails(advice) {
  // A stored result may have only the first setting.
  const settings = Object.entries(advice.set ?? (advice.key ? {[advice.key]: advice.value} : {}));
  const flags = settings.map(([key, value]) => `--set ${key}=${value}`).join(' ');
  return el(
      'p.advice', el('b', 'Advice: '), advice.text, flags && [' ', code(flags)],
      isKnown(advice.gain) &&
          ` When tried, it ${advice.gain < 0 ? 'added' : 'saved'} ${
              percent(Math.abs(advice.gain))} of the time.`,
      advice.error && ` Not confirmed: ${advice.error}`);
}

function findingDetails({evidence, advice}) {
  return [
    evidence?.length > 0 && el('ul', evidence.map((text) => el('li', text))),
    advice?.text && adviceDetails(advice)
  ];
}

function callVerdicts({calls}) {
  return calls && table(calls, [
           ['Calls', 'call'], ['Of the critical path', 'weight', percent],
           ['Limited by', 'kind', limitName], ['Since', 'text']
         ]);
}

/**
 * As on the command line: the first limit of communication is given in full, the rest in a line.
 */
function otherFindings(verdict) {
  const others = verdict.others ?? [];
  const ofCommunication = [verdict, ...others].find(({kind}) => !STEP_LIMITS.includes(kind));
  return others.map(
      (other) =>
          el('div.other',
             el('p',
                el('b', other === ofCommunication ? 'Communication was limited by ' : 'Also ',
                   `${limitName(other.kind)}: `),
                other.text),
             (other === ofCommunication || isKnown(other.advice?.gain)) && findingDetails(other)));
}

/** Whatever makes the run's times unfit for use. */
function failures(run) {
  return [
    run.error &&
        el('div.verdict.failed', el('h3', 'The run stopped, and has no times'),
           el('pre', run.error)),
    run.payload?.wrong > 0 &&
        el('div.verdict.failed', el('h3', 'The payload is wrong'),
           el('p',
              `${count(run.payload.wrong)} of ${counted(run.payload.checked, 'element')} differ ` +
                  'from the reference.'))
  ];
}

function verdictOf(run) {
  const verdict = run.bottleneck;
  return [
    failures(run),
    verdict &&
        el('div.verdict', el('h3', `Limited by ${limitName(verdict.kind)}`),
           el('p.lead', verdict.text), findingDetails(verdict), otherFindings(verdict),
           callVerdicts(verdict)),
    isKnown(run.details_of_bytes) &&
        note(
            'Each size ran on a fabric of its own. The verdict, the latencies, the map and the ' +
            `charts over time are those of ${bytes(run.details_of_bytes)}.`),
    run.seed_dependence?.length > 0 &&
        note(
            `This is one draw: the seed decided ${run.seed_dependence.join(', ')}. `,
            code('inflight sweep'), ' gives the mean of several seeds, and its interval.'),
    warningList(run)
  ];
}

/** Those that the run has. One that `isDull` is worth showing only beside another run's. */
function runFigures(run) {
  const row = run.rows?.at(-1);
  const ofRow = (label) => (row ? `${label} at ${bytes(row.bytes) || 0}` : label);
  return [
    ['Step time', run.step_time?.mean_ns, time],
    ['Steps in that mean', run.step_time?.steps, count, run.step_time?.steps === 1],
    ['Exposed communication', run.step?.exposed_ns, time],
    ['Communication that was not simulated', run.unsimulated?.share, percent],
    ['Communication time', run.communication_ns, time],
    [ofRow('Bus bandwidth'), row?.busbw_GBps, (value) => `${fixed(value)} GB/s`],
    [ofRow('Bandwidth'), row?.bandwidth_Gbps, gbps],
    [
      ofRow(isKnown(row?.p99_ns) ? 'Typical latency' : 'Time'),
      isKnown(row?.bandwidth_Gbps) ? undefined : row?.time_ns, time
    ],
    ['Use of the receivers’ links', run.throughput, percent],
    ['Mean goodput of a flow', run.mean_goodput_Gbps, gbps],
    ['Fairness (Jain)', run.fairness, (value) => fixed(value, 4)],
    ['Background goodput', run.background_Gbps, gbps],
    [
      'Simulated time',
      run.step_time?.steps === 1 && run.step_time.mean_ns === run.time_ns ? undefined : run.time_ns,
      time
    ],
    ['Packet latency, p99', run.latency?.p99_ns, time],
    ['Offloaded to SHARP', run.offloaded_share, percent, !run.offloaded_share],
    ['Dropped packets', run.totals?.dropped_packets, count, !run.totals?.dropped_packets],
    [
      'Packets sent again', run.totals?.retransmitted_packets, count,
      !run.totals?.retransmitted_packets
    ],
    ['Pause frames', run.totals?.pause_frames, count, !run.totals?.pause_frames],
    ['Switch area, rough', run.area?.switch_mm2 || undefined, area],
  ].filter(([, value]) => isKnown(value))
      .map(
          ([label, value, format, isDull]) =>
              ({label, value, text: format(value), isDull, isShare: format === percent}));
}

/** A per cent of a per cent would be misread, so shares change by points. */
function changeOf(from, to) {
  if (!from || !to) return '';
  if (!from.isShare || from.value === to.value) return change(from.value, to.value);
  const points = 100 * (to.value - from.value);
  return `${points > 0 ? '+' : '−'}${rounded(Math.abs(points), 3)} points`;
}

function figuresCompared(runs) {
  const [first, second] =
      runs.map((run) => new Map(runFigures(run).map((figure) => [figure.label, figure])));
  const labels = distinct([...first.keys(), ...second.keys()])
                     .filter(
                         (label) => [first, second].some(
                             (figures) => figures.has(label) && !figures.get(label).isDull));
  return table(labels, [
    ['Figure', (label) => label], ['>A', (label) => first.get(label)?.text ?? '–'],
    ['>B', (label) => second.get(label)?.text ?? '–'],
    ['>B against A', (label) => changeOf(first.get(label), second.get(label))]
  ]);
}

function workloadOf(run) {
  return JSON.stringify([
    run.command, run.calls, run.ranks, run.kind, run.dtype, run.test, run.pattern, run.load,
    run.duration_ns, run.rows?.map((row) => [row.bytes, row.iterations])
  ]);
}

function stepChart(runs) {
  const steps = runs.flatMap(
      (run) => (run.jobs ?? [run])
                   .filter((job) => job.step)
                   .map((job) => ({
                          ...job.step,
                          name: [runs.length > 1 && run.letter, job.name].filter(Boolean).join(': ')
                        })));
  if (steps.length === 0) return null;
  const parts = [
    ['compute', '#a9b4c0', (step) => step.compute_ns],
    ['exposed communication', PALETTE[1], (step) => step.exposed_ns - (step.unsimulated_ns ?? 0)],
    steps.some((step) => step.unsimulated_ns > 0) &&
        ['communication that was not simulated', '#7a6a8c', (step) => step.unsimulated_ns ?? 0],
    ['waiting for other ranks', PALETTE[4], (step) => step.waiting_ns],
    ['host gaps', PALETTE[3], (step) => step.host_gaps_ns],
    ['idle', '#dfe4ea', (step) => step.idle_ns - step.host_gaps_ns]
  ].filter(Boolean);
  return chart('A step’s time, as means over the ranks', 70 + 30 * steps.length, {
    type: 'bar',
    labels: steps.map((step) => shortened(step.name, 24)),
    datasets: parts.map(
        ([label, backgroundColor, part]) => ({label, backgroundColor, data: steps.map(part)})),
    indexAxis: 'y',
    scales: {x: linearAxis('', time, {stacked: true}), y: {stacked: true, grid: {display: false}}},
    plugins: {tooltip: tooltip((ns, set) => `${set.label}: ${time(ns)}`)}
  });
}

function jobsTable(run) {
  return listTable(run, 'jobs', 'the first', [
    ['Job', 'name'], ['>Ranks', 'ranks', count], ['>Time', 'time_ns', time],
    ['>Alone', 'alone_ns', time], ['>Slow-down', (job) => fixed(job.slow_down, 3)],
    ['>Median step', (job) => time(job.step_time?.p50_ns)],
    ['>p99 step', (job) => time(job.step_time?.p99_ns)]
  ]);
}

function verdictSection(runs) {
  if (runs.length === 1) {
    const figures = runFigures(runs[0]).filter((figure) => !figure.isDull);
    return [
      verdictOf(runs[0]), tiles(figures.map(({label, text}) => [label, text])), jobsTable(runs[0]),
      stepChart(runs)
    ];
  }
  return [
    sideBySide(runs, (run) => [verdictOf(run), jobsTable(run)]),
    !runs.some((run) => run.error) && workloadOf(runs[0]) !== workloadOf(runs[1]) &&
        el('div.warnings',
           el('p', el('b', 'Warning: '),
              'A and B ran different workloads, so ' +
                  'the change in their figures is not the fabric’s alone.')),
    columns(figuresCompared(runs), settingsCompared(runs)), stepChart(runs)
  ];
}
