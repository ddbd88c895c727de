// Numerical error, and the RTL's agreement with the model.

const REDUCERS = new Map(
    [['host', 'on the GPUs'], ['sharp', 'with SHARP'], ['ring', 'a ring instead of SHARP']]);

const status = (isGood, text) => el(isGood ? 'p.status.good' : 'p.status.bad', text);

/** Of a bucket such as '5-8'. */
const upperEnd = (label) => label.replace(/^\d+-/, '≤');

function ulpChart(reports) {
  const shareIn = (report, label) => (report.ulp_histogram[label] ?? 0) / report.elements || null;
  const labels = distinct(reports.flatMap((report) => Object.keys(report.ulp_histogram)))
                     .sort((a, b) => parseFloat(a) - parseFloat(b));
  const datasets = reports.map((report, index) => ({
                                 label: report.name,
                                 backgroundColor: colourAt(index),
                                 data: labels.map((label) => shareIn(report, label))
                               }));
  const shares = datasets.flatMap((set) => set.data).filter(isKnown);
  const format = (share) => `${rounded(100 * share, 3)}%`;
  return shares.length > 0 && chart('Distance from the correctly rounded exact result', 250, {
           type: 'bar',
           data: {labels: labels.map(upperEnd), datasets},
           options: {
             scales: {
               x: {title: axisTitle('ULP'), grid: {display: false}},
               y: logAxis('elements', format, [smallest(shares) / 2, 1])
             },
             plugins: {tooltip: tooltip((share, set) => `${set.label}: ${format(share)}`)}
           }
         });
}

function numbersOf(run) {
  if (!(run.payload?.checked > 0))
    return missing('No payload was checked.', !run.error && '--payload');
  const reports = Object.entries(run.numerical_error ?? {})
                      .map(([key, report]) => ({...report, name: REDUCERS.get(key) ?? key}));
  const orUnknown = (value, format) => (isKnown(value) ? format(value) : 'n/a');
  return [
    status(
        run.payload.wrong === 0,
        `${counted(run.payload.checked, 'element')} checked, ${count(run.payload.wrong)} wrong`),
    reports.length === 0 ?
        note('Nothing summed floats, so there is no rounding error to show.') :
        [
          ulpChart(reports),
          table(
              reports,
              [
                ['Reduced', (report) => report.name],
                ['>Elements', (report) => count(report.elements)],
                [
                  '>Relative L2',
                  (report) => orUnknown(report.relative_l2, (l2) => l2.toExponential(2))
                ],
                ['>Mean ULP', (report) => orUnknown(report.mean_ulp, fixed)],
                ['>Most ULP', (report) => orUnknown(report.max_ulp, count)],
                ['>Overflows', (report) => count(report.overflows + report.exact_overflows)],
                [
                  '>Non-finite inputs',
                  (report) => report.non_finite_inputs > 0 && count(report.non_finite_inputs)
                ],
                ['>Results lost', (report) => count(report.lost_results)],
                [
                  '>Inputs lost',
                  (report) => percent(report.lost_contributions / report.contributions || 0)
                ]
              ]),
          note('Where inputs cancel, a small error is many ULP, so compare designs by the norm.')
        ]
  ];
}

function cosimulationOf({cosim}) {
  if (cosim.blocks.length === 0) return missing('No RTL took part.', '--rtl all');
  const missed = (block) => Object.keys(block.cover).filter((point) => block.cover[point] === 0);
  const points = (block) => Object.keys(block.cover).length;
  return [
    status(
        cosim.mismatches === 0 && cosim.compared > 0,
        `${counted(cosim.compared, 'transaction')} compared, ` +
            `${count(cosim.mismatches)} mismatched`),
    table(
        cosim.blocks,
        [
          ['Block', (block) => block.block], ['Mode', (block) => block.mode],
          ['>Instances', (block) => count(block.instances)],
          ['>Compared', (block) => count(block.compared)],
          ['>Cycle error, p99', (block) => count(block.cycle_error_p99)],
          ['>most', (block) => count(block.cycle_error_max)],
          [
            '>Cover points hit',
            (block) => `${points(block) - missed(block).length} of ${points(block)}`
          ]
        ]),
    cosim.blocks.some((block) => missed(block).length > 0) &&
        folded(
            'Cover points never hit',
            table(
                cosim.blocks.filter((block) => missed(block).length > 0),
                [
                  ['Block', (block) => block.block], ['Points', (block) => missed(block).join(', ')]
                ]))
  ];
}

const numbersSection = (runs) => sideBySide(runs, numbersOf);
const cosimulationSection = (runs) => sideBySide(runs, cosimulationOf);
