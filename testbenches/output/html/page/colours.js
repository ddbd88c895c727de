// Okabe and Ito's palette and ramps of rising darkness, which colour-blind readers can tell apart.

const INK = '#1c2530';
const MUTED = '#5b6775';
const PALETTE =
    ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#6a51a3', '#7f7f7f'];
const colourAt = (index) => PALETTE[index % PALETTE.length];

const BLUES = [[222, 228, 235], [140, 190, 222], [49, 130, 189], [8, 48, 107]];
const REDS =
    [[222, 228, 235], [253, 190, 120], [250, 140, 55], [228, 85, 15], [180, 42, 10], [120, 12, 10]];
const HEAT = [[255, 250, 232], [253, 204, 138], [240, 120, 70], [160, 20, 20]];

function shade(ramp, share) {
  const place = Math.min(Math.max(share, 0), 1) * (ramp.length - 1);
  const low = Math.min(Math.floor(place), ramp.length - 2);
  const mixed = ramp[low].map((part, at) => part + (ramp[low + 1][at] - part) * (place - low));
  return `rgb(${mixed.map(Math.round).join(', ')})`;
}

function rampLegend(ramp, low, high) {
  const bar = el('span.ramp');
  bar.style.background = `linear-gradient(to right, ${ramp.map((stop) => `rgb(${stop})`)})`;
  return el('span.ramp-legend', low, bar, high);
}
