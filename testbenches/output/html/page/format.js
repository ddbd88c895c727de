// Figures for reading, rounded as the command line rounds them.

const isKnown = (value) => value !== undefined && value !== null;
const rounded = (value, digits = 5) => String(Number(value.toPrecision(digits)));
const ifKnown = (format) => (value, ...rest) => (isKnown(value) ? format(value, ...rest) : '');

function scaled(value, units, digits) {
  if (value === 0) return '0';
  const [name, scale] = units.find(([, size]) => Math.abs(value) >= size) ?? units.at(-1);
  return `${rounded(value / scale, digits)} ${name}`;
}

const TIME_UNITS = [['s', 1e9], ['ms', 1e6], ['µs', 1e3], ['ns', 1]];
const SIZE_UNITS = [['TiB', 2 ** 40], ['GiB', 2 ** 30], ['MiB', 2 ** 20], ['KiB', 1024], ['B', 1]];
const DECIMAL_SIZE_UNITS = [['TB', 1e12], ['GB', 1e9], ['MB', 1e6], ['kB', 1e3]];

const time = ifKnown((ns, digits) => scaled(ns, TIME_UNITS, digits));
const bytes = ifKnown((value) => scaled(value, SIZE_UNITS));
const count = ifKnown((value) => value.toLocaleString('en-US'));
const fixed = ifKnown((value, decimals = 2) => value.toFixed(decimals));
const gbps = ifKnown((value) => `${fixed(value)} Gb/s`);
const area = ifKnown((mm2) => `${rounded(mm2)} mm²`);
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
const spaced = (name) => name.replaceAll('_', ' ');

/** Never rounds to none or all what is not. */
const percent = ifKnown((share) => {
  if (share > 0 && share < 0.0005) return '<0.1%';
  if (share < 1 && share >= 0.9995) return '>99.9%';
  return `${(100 * share).toFixed(1)}%`;
});

function change(from, to) {
  if (from === to) return 'same';
  if (from === 0) return 'from 0';
  const share = Math.abs(to / from - 1);
  const digits = share < 0.001 ? rounded(100 * share, 1) : fixed(100 * share, 1);
  return `${to > from ? '+' : '−'}${digits}%`;
}

/** For an axis, where a tooltip or a table has the whole. */
function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join('')}…` : text;
}

/** Of a setting such as '128KiB'. */
function parseBytes(text) {
  const [, number, unit] = /^([\d.]+)(\w+)$/.exec(text) ?? [];
  return number * new Map([...SIZE_UNITS, ...DECIMAL_SIZE_UNITS]).get(unit);
}

/** Unlike Math.max, takes a list of any length. */
const largest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const distinct = (values) => [...new Set(values)];
