// What every part of the page uses. Data goes into the page only as text nodes and numbers.
export const byId = id => document.getElementById(id);
export const data = JSON.parse(byId('data').textContent);
export const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);
export const count = new Intl.NumberFormat('en-US').format;

// Strings among the children become text nodes.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
    fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export function size(bytes) {
  let unit = 0;
  for (; bytes >= 1024 && unit < 6; ++unit) bytes /= 1024;
  return Number(bytes.toFixed(1)) + ' ' + ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'][unit];
}

export const signedSize = bytes => (bytes < 0 ? '-' : '+') + size(Math.abs(bytes));
export const lastPart = place => place.replace(/^[^ ]*[/\\]/, '');

export function describeRun(run) {
  const date = run.date ? new Date(Math.min(run.date, 1e11) * 1000).toISOString().slice(0, 16).replace('T', ' ') + ' UTC' : '';
  return [run.command || run.program, run.command.startsWith(run.program) ? '' : run.program, date].filter(Boolean).join(' \u00b7 ');
}

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return [...groups.values()];
}

// Says why a section is empty, and removes its legend and controls.
export function excuse(id, text) {
  const header = byId(id).previousElementSibling;
  header.replaceChildren(header.firstElementChild);
  byId(id).append(html('p', {}, text));
}
