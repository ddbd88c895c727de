// Lays the page out. data-drawn on the body tells a test that all of it was.

function addSection(title, draw) {
  const section = el('section', el('h2', title));
  section.id = title.toLowerCase().replaceAll(' ', '-');
  document.querySelector('main').append(section);
  document.querySelector('nav').append(Object.assign(el('a', title), {href: `#${section.id}`}));
  try {
    fill(section, [draw()]);
    drawCharts();
  } catch (error) {
    // A gap must not pass for an empty result, nor cost the sections after it.
    section.replaceChildren(section.firstChild, status(false, `This could not be drawn: ${error}`));
    undrawnCharts.length = 0;
    console.error(error);
  }
}

document.addEventListener('DOMContentLoaded', () => {
  setUpCharts();
  const data = JSON.parse(document.getElementById('data').textContent);
  const page = (data.sides ? comparedPage : data.sweep ? sweepPage : runsPage)(data);
  document.title = `${page.title} · inflight`;
  fill(
      document.querySelector('header'),
      [el('h1', el('span.brand', 'inflight'), page.title), page.summary]);
  for (const [title, draw] of page.sections) addSection(title, draw);
  document.body.dataset.drawn = 'all';
});
