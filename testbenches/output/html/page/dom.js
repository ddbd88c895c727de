// Builds elements. A string always becomes a text node, so no name from a trace can be markup.

const SVG = 'http://www.w3.org/2000/svg';

/** Children may be nested lists; those that are null, false or empty are left out. */
function fill(element, children) {
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** `name` is a tag and its classes, as in 'p.note'. */
function el(name, ...children) {
  const [tag, ...classes] = name.split('.');
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(' ');
  return fill(element, children);
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return fill(element, children);
}

const note = (...text) => el('p.note', text);
const code = (text) => el('code', text);
const columns = (...parts) =>
    el('div.columns', parts.filter(Boolean).map((part) => el('div', part)));
const folded = (summary, ...content) => el('details', el('summary', summary), content);

/** Stands in for a section without data. */
const missing = (what, flag) => el('p.missing', what, flag && [' Run with ', code(flag), '.']);

/**
 * `fields` are [heading, value, format], where the value is a row's key or a function of the row,
 * and the format is optional. A heading that starts with '>' is a column of figures. A column with
 * no cell is left out.
 */
function table(rows, fields) {
  const cellOf = (row, [, value, format = (same) => same]) =>
      format(typeof value === 'string' ? row[value] : value(row));
  const cells = rows.map((row) => fields.map((field) => cellOf(row, field)));
  const shown = fields.map((_, at) => cells.some((row) => row[at] || row[at] === 0));
  const line = (tag, contents) =>
      el('tr',
         contents.map(
             (content, at) =>
                 shown[at] && el(fields[at][0].startsWith('>') ? `${tag}.number` : tag, content)));
  return el(
      'div.scrolls',
      el('table', el('thead', line('th', fields.map(([heading]) => heading.replace(/^>/, '')))),
         el('tbody', cells.map((row) => line('td', row)))));
}

/** Says so if `owner[list]` was cut to fit the page. */
function cutNote(owner, list, which) {
  const all = owner[`${list}_count`];
  return all > owner[list].length &&
      note(`These are ${owner[list].length} of ${count(all)}, ${which}. result.json has all.`);
}

/** The table of `owner[list]`, if that has rows. `which` says which rows were kept in a cut. */
function listTable(owner, list, which, fields) {
  return owner[list]?.length > 0 && [table(owner[list], fields), cutNote(owner, list, which)];
}

/** Each of `figures` is [label, value, remark], or is left out. */
function tiles(figures) {
  return el(
      'div.tiles',
      figures.filter(Boolean).map(
          ([label, value, remark]) => el(
              'div.tile', el('span.label', label), el('b', value), remark && el('small', remark))));
}

function warningList(owner) {
  return owner.warnings?.length > 0 &&
      el('div.warnings', owner.warnings.map((warning) => el('p', el('b', 'Warning: '), warning)),
         cutNote(owner, 'warnings', 'the first'));
}
