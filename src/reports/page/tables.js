// Tables, and the cell that shows a line with its call stacks.
import {count, groupBy, html, lastPart, size, sum} from './basics.js';
import {choose, marked, matchIn, view, whenChanged} from './view.js';

// A column is {title, key, show, number, style}. Only the first rows are drawn, so that a long table opens at
// once. Returns a function that takes the rows.
export function table(place, columns, nothing, page = 200) {
  const collator = new Intl.Collator('en', {numeric: true});
  const body = html('tbody', {}), note = html('p', {}), more = html('button', {}, 'Show more');
  let rows = [], limit = page;
  const styleOf = column => ({class: column.style ?? (column.number ? 'number' : 'name')});
  const order = (column, sign) => `${place.id} ${sign} ${column.title}`;
  const signOf = column => [1, -1].find(sign => view.sort === order(column, sign));
  const heads = columns.map(column => {
    if (!column.key) return html('th', styleOf(column), column.title);
    const button = html('button', {}, column.title);
    button.onclick = () => choose({sort: order(column, -(signOf(column) ?? (column.number ? 1 : -1)))});
    return html('th', styleOf(column), button);
  });
  function draw() {
    let shown = rows;
    columns.forEach((column, i) => {
      const sign = signOf(column), compare = column.number ? (a, b) => a - b : collator.compare;
      if (!sign) return heads[i].removeAttribute('aria-sort');
      heads[i].setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
      shown = rows.map(row => ({row, key: column.key(row)})).sort((a, b) => sign * compare(a.key, b.key)).map(each => each.row);
    });
    body.replaceChildren(...shown.slice(0, limit).map(
        row => html('tr', {}, ...columns.map(column => html('td', styleOf(column), (column.show ?? column.key)(row))))));
    note.replaceChildren(...(rows.length > limit ? [`${count(limit)} of ${count(rows.length)} rows. `, more] : rows.length ? [] : [nothing]));
  }
  more.onclick = () => {
    limit *= 2;
    draw();
    if (more.isConnected) more.focus({preventScroll: true});
  };
  place.append(html('table', {}, html('thead', {}, html('tr', {}, ...heads)), body), note);
  whenChanged(['sort'], draw);
  return newRows => {
    rows = newRows;
    limit = page;
    draw();
  };
}

export const numbers = (title, field, format) => ({
  title, number: true, key: row => row[field] ?? -1,
  show: row => row[field] === undefined ? '' : html('span', {title: count(row[field])}, format(row[field]))});

export const words = (title, field) => ({title, key: row => row[field], show: row => html('bdi', {title: row[field]}, ...marked(row[field]))});

export const where = site => site.place || site.stack?.[0] || '(no site)';

// One row for each key, with the sums of `fields`. The first of those orders the rows, and the sites of each.
export function rowsOf(sites, keyOf, fields) {
  const heavierFirst = (a, b) => fields.reduce((order, field) => order || b[field] - a[field], 0);
  return groupBy(sites, keyOf).map(group => {
    const row = {...group.sort(heavierFirst)[0], sites: group};
    for (const field of fields) row[field] = sum(group, field);
    for (const field of ['tag', 'allocator']) if (group.some(site => site[field] !== row[field])) row[field] = '(several)';
    return row;
  }).sort(heavierFirst);
}

function stacksOf(row, field) {
  const kMostStacks = 10;
  const parts = row.sites.slice(0, kMostStacks).map(site => {
    const frames = [...site.stack, ...(site.callers ?? []).map(caller => `called from ${caller}`)];
    return html('pre', {}, html('b', {}, size(Math.abs(site[field])) + '\n'), ...marked(frames.join('\n') || where(site)));
  });
  if (row.sites.length > kMostStacks) parts.push(html('p', {}, `${count(row.sites.length - kMostStacks)} smaller call stacks are in the flame graph and the JSON.`));
  return parts;
}

// `field` weighs the call stacks under a line.
export function lineColumn(field) {
  const show = row => {
    const place = where(row), match = matchIn(row);
    const about = [row.file && row.function, row.library !== place && row.library && `inside ${row.library}`, row.held_by && `held only by ${lastPart(row.held_by)}`];
    const head = [html('bdi', {title: place}, ...marked(match === place ? place : lastPart(place))), ' ', html('span', {class: 'live'}, ...marked(about.filter(Boolean).join(', ')))];
    if (row.stack?.includes(match)) head.push(html('span', {class: 'match'}, 'under ', ...marked(match)));
    if (!row.sites?.some(site => site.stack.length || site.callers?.length)) return html('span', {}, ...head);
    const details = html('details', {}, html('summary', {}, ...head));
    details.ontoggle = () => details.children.length === 1 && details.append(...stacksOf(row, field));
    return details;
  };
  return {title: 'Line', key: where, show, style: 'wide'};
}
