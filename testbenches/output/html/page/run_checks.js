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
           labels: labels.map(upperEnd),
           datasets,
           scales: {
             x: {title: axisTitle('ULP'), grid: {display: false}},
             y: logAxis('elements', format, [smallest(shares) / 2, 1])
           },
           plugins: {tooltip: tooltip((share, set) => `${set.label}: ${format(share)}`)}
         });
}

function errorsTable(reports) {
  const orUnknown = (format) => (value) => (isKnown(value) ? format(value) : 'n/a');
  return table(reports, [
    ['Reduced', 'name'], ['>Elements', 'elements', count],
    ['>Relative L2', 'relative_l2', orUnknown((l2) => l2.toExponential(2))],
    ['>Mean ULP', 'mean_ulp', orUnknown(fixed)], ['>Most ULP', 'max_ulp', orUnknown(count)],
    ['>Overflows', (report) => report.overflows + report.exact_overflows, count],
    ['>Non-finite inputs', 'non_finite_inputs', (inputs) => inputs > 0 && count(inputs)],
    ['>Results lost', 'lost_results', count],
    ['>Inputs lost', (report) => report.lost_contributions / report.contributions || 0, percent]
  ]);
}

function numbersOf(run) {
  if (!(run.payload?.checked > 0))
    return missing('No payload was checked.', !run.error && '--payload');
  const reports = Object.entries(run.numerical_error ?? {})
                      .map(([key, report]) => ({...report, name: REDUCERS.get(key) ?? key}));
  return [
    status(
        run.payload.wrong === 0,
        `${counted(run.payload.checked, 'element')} checked, ${count(run.payload.wrong)} wrong`),
    run.payload.tolerated > 0 &&
        note(`The RTL's own rounding changed ${counted(run.payload.tolerated, 'element')}.`),
    reports.length === 0 ?
        note('Nothing summed floats, so there is no rounding error to show.') :
        [
          ulpChart(reports), errorsTable(reports),
          note('Where inputs cancel, a small error is many ULP, so compare designs by the norm.')
        ]
  ];
}

function cosimulationOf({cosim}) {
  if (cosim.blocks.length === 0) return missing('No RTL took part.', '--rtl all');
  const missed = (block) => Object.keys(block.cover).filter((point) => block.cover[point] === 0);
  const points = (block) => Object.keys(block.cover).length;
  const hitText = (block) => `${points(block) - missed(block).length} of ${points(block)}`;
  const withMisses = cosim.blocks.filter((block) => missed(block).length > 0);
  return [
    status(
        cosim.mismatches === 0 && cosim.compared > 0,
        `${counted(cosim.compared, 'transaction')} compared, ` +
            `${count(cosim.mismatches)} mismatched`),
    table(
        cosim.blocks,
        [
          ['Block', 'block'], ['Mode', 'mode'], ['>Instances', 'instances', count],
          ['>Compared', 'compared', count], ['>Cycle error, p99', 'cycle_error_p99', count],
          ['>most', 'cycle_error_max', count], ['>Cover points hit', hitText]
        ]),
    withMisses.length > 0 &&
        folded(
            'Cover points never hit',
            table(
                withMisses, [['Block', 'block'], ['Points', (block) => missed(block).join(', ')]]))
  ];
}

const numbersSection = (runs) => sideBySide(runs, numbersOf);
const cosimulationSection = (runs) => sideBySide(runs, cosimulationOf);
