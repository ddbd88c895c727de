// The page of one run, or of two.

const runHeading = (run) => el('h3.run', el(`span.letter.${run.letter}`, run.letter), run.folder);

/** If `draw` gives a list, its parts stand level with the other run's. */
function sideBySide(runs, draw) {
  if (runs.length === 1) return draw(runs[0]);
  const [first, second] = runs.map((run) => [runHeading(run)].concat(draw(run)));
  const longer = first.length > second.length ? first : second;
  return el('div.pair', longer.map((_, at) => [el('div', first[at]), el('div', second[at])]));
}

function oneAboveOther(runs, draw) {
  return runs.length === 1 ? draw(runs[0]) : runs.map((run) => [runHeading(run), draw(run)]);
}

function runSummary(run) {
  const {config} = run;
  return [
    [run.command, run.kind, run.dtype, run.test, run.pattern].filter(Boolean).join(' '),
    isKnown(run.load) && `load ${run.load}`, run.ranks && counted(run.ranks, 'rank'),
    run.jobs && counted(run.jobs_count, 'job'),
    `${spaced(config['fabric.topology'])} of ${counted(Number(config['fabric.nodes']), 'node')}`,
    `${config['link.rate']} ${config['link.layer'] === 'infiniband' ? 'InfiniBand' : 'Ethernet'}`,
    `seed ${run.seed}${run.seed_dependence?.length > 0 ? ', one draw of many' : ''}`
  ].filter(Boolean)
      .join(' · ');
}

function runsPage({runs, catalogue}) {
  runs.forEach((run, index) => {
    run.letter = 'AB'[index];
  });
  const ifAny = (field, section) => runs.some((run) => run[field]) && section;
  return {
    title: runs.map((run) => run.folder).join(' and '),
    summary: runs.map(
        (run) => el(
            'p', runs.length > 1 && el(`span.letter.${run.letter}`, run.letter), runSummary(run))),
    sections: [
      ['Verdict', verdictSection],
      ifAny('rows', ['Sizes', sizesSection]),
      ifAny('flows', ['Flows', flowsSection]),
      ifAny('timeline', ['Timeline', timelineSection]),
      ['Fabric', mapSection],
      ['Buffers and ALUs', historySection],
      ['Latency', latencySection],
      ['Numerical error', numbersSection],
      ['Co-simulation', cosimulationSection],
      ['Settings', settingsSection],
    ].filter(Boolean)
                  .map(([title, section]) => [title, () => section(runs, catalogue)])
  };
}
