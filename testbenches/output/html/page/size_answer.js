// A search's answer, what it holds for, and its sensitivity.

function answerBox(sweep) {
  const best = sweep.points[sweep.best_point];
  return el(
      sweep.met ? 'div.verdict' : 'div.verdict.failed',
      el('h3',
         sweep.met && best ? `Smallest: ${settingsOf(sweep, best)}` : 'The target was not met'),
      el('p.lead', sweep.answer));
}

function holdsFor({met, holds_for}) {
  if (!met) return null;
  if (!holds_for) return note('This result does not say what its answer holds for.');
  return el(
      'div.scope', el('h4', 'What the answer holds for'),
      el('ul', holds_for.text.map((text) => el('li', text))));
}

function sizeVerdict(sweep) {
  const [best, reference] = [sweep.best_point, sweep.reference_point].map((at) => sweep.points[at]);
  const evidence = distinct([
    best, ...(sweep.below ?? []).map(({point}) => sweep.points[point]), reference
  ].filter(Boolean));
  return [
    answerBox(sweep), holdsFor(sweep), tiles([
      best && ['Time at the answer', timeOf(best)],
      isKnown(sweep.limit_ns) && ['Target', time(sweep.limit_ns)],
      reference && isFinished(reference) &&
          ['Reference', timeOf(reference), settingsOf(sweep, reference)],
      isKnown(best?.area_mm2) && ['Switch area, rough', area(best.area_mm2)],
      ['Points simulated', count(sweep.points.length)]
    ]),
    evidence.length > 0 && pointsTable(sweep, evidence, true),
    // Only the first release searched on windows.
    sweep.windows?.map(
        (window) => note(
            `The search ran on calls ${window.first_call} to ${window.last_call}, ` +
            `of ${count(window.of_calls)} in workload ${window.workload + 1}. ` +
            'The points here are of the whole.'))
  ];
}

function sensitivitySection({sensitivity, met}) {
  if (!met) return missing('There is no answer to vary.');
  if (!sensitivity) return missing('The assumed settings were not varied.', '--sensitivity');
  const answer = (values, error) => {
    if (values) return Object.values(values).join(', ');
    return Object.assign(
        el('span.failure', error ? 'cannot run' : 'not met'), {title: error ?? ''});
  };
  const listOf = (heading, settings, ...more) =>
      settings.length > 0 && table(settings, [
        [heading, 'key', code], ['>At', 'low'],
        ['the answer is', (each) => answer(each.answer_at_low, each.error_at_low)],
        ['>and at', 'high'], ['it is', (each) => answer(each.answer_at_high, each.error_at_high)],
        ...more
      ]);
  const moving = sensitivity.settings.filter((each) => each.swing > 0);
  const withEffect = (effect) => moving.filter((each) => each.effect === effect);
  const unsure = sensitivity.settings.filter((each) => each.is_sure === false);
  const still =
      sensitivity.settings.filter((each) => !moving.includes(each) && !unsure.includes(each));
  return [
    tiles(Object.entries(sensitivity.range)
              .map(
                  ([key, {low, high}]) =>
                      [key, low === high ? low : `${low} to ${high}`,
                       'as assumed and fitted settings vary'])),
    listOf(
        'Raises it', withEffect('raises'),
        ['>Rise', (each) => (isKnown(each.rise) ? change(1, 1 + each.rise) : 'not met')]),
    listOf('Only lowers it', withEffect('lowers'), ['>Fall', (each) => change(1, 1 - each.fall)]),
    // The first release did not record the direction.
    listOf('Moves it', withEffect(undefined), ['>Swing, in steps', 'swing', count]),
    unsure.length > 0 &&
        note(
            'These moved it within the seeds’ intervals, so raise --seeds to tell: ',
            unsure.map(({key}) => key).join(', ')),
    still.length > 0 &&
        folded(`${counted(still.length, 'setting')} did not move it`, listOf('Varied alone', still))
  ];
}
