// A run's settings, beside the defaults.

function settingsCompared([first, second]) {
  const valuesOf = (run) => new Map([
    ['--seed', run.seed], ...Object.entries(run.config),
    ...(run.jobs ?? [])
        .flatMap(
            (job) =>
                Object.entries(job.config).map(([key, value]) => [`${job.name}: ${key}`, value])),
    [
      'algorithms used',
      distinct((run.call_classes ?? run.rows ?? []).map((each) => each.algorithm)).sort().join(', ')
    ]
  ]);
  const [a, b] = [first, second].map(valuesOf);
  const keys = distinct([...a.keys(), ...b.keys()]).filter((key) => a.get(key) !== b.get(key));
  return [
    warningList({warnings: second.caveats}),
    keys.length === 0 ? note('A and B have the same settings and seed.') :
                        table(
                            keys,
                            [
                              ['What differs', (key) => key], ['A', (key) => a.get(key) || '–'],
                              ['B', (key) => b.get(key) || '–']
                            ])
  ];
}

/** `configs` are [heading, settings]. */
function settingsTables(configs, catalogue) {
  const about = (key) => (Object.hasOwn(catalogue.settings, key) ? catalogue.settings[key] : {});
  const keys = distinct(configs.flatMap(([, config]) => Object.keys(config)));
  const isChanged = (key) => about(key).default !== 'auto' &&
      configs.some(([, config]) => key in config && config[key] !== about(key).default);
  const listOf = (some) => table(some, [
    ['Setting', (key) => code(key)],
    ...configs.map(([heading, config]) => [heading, (key) => config[key]]),
    ['Default', (key) => about(key).default], ['Its origin', (key) => about(key).origin],
    ['Meaning', (key) => el('small', about(key).meaning)]
  ]);

  const all = listOf(keys);
  const filter =
      Object.assign(el('input'), {type: 'search', placeholder: 'Filter, as in sharp.alu'});
  filter.addEventListener('input', () => {
    for (const row of all.querySelectorAll('tbody tr'))
      row.hidden = !row.textContent.toLowerCase().includes(filter.value.toLowerCase());
  });
  const changed = keys.filter(isChanged);
  return [
    note(
        `${counted(changed.length, 'setting')} differ${changed.length === 1 ? 's' : ''} from the ` +
        `${catalogue.preset} preset, apart from those whose default is auto. The full list has ` +
        'what those became.'),
    changed.length > 0 && listOf(changed), folded(`All ${keys.length} settings`, filter, all)
  ];
}

function assumptionsOf(run) {
  const tableOf = (job) => listTable(job, 'assumptions', 'the first', [
    [job.name ? `Assumed of ${job.name}’s trace` : 'Assumed of the trace', 'text'],
    ['>Times', 'count', count]
  ]);
  return (run.jobs ?? [run]).map(tableOf).filter(Boolean);
}

function settingsSection(runs, catalogue) {
  const heading = (run) => (runs.length > 1 ? run.letter : 'Value');
  return [
    settingsTables(runs.map((run) => [heading(run), run.config]), catalogue),
    runs.flatMap(
        (run) => (run.jobs ?? [])
                     .map(
                         (job) => folded(
                             `Of job ${job.name}${runs.length > 1 ? ` in ${run.letter}` : ''}`,
                             settingsTables([['Value', job.config]], catalogue)))),
    runs.some((run) => assumptionsOf(run).length > 0) && sideBySide(runs, assumptionsOf)
  ];
}
