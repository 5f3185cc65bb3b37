// Each allocator against its budget, with its map.
import {byId, count, data, html, size} from './basics.js';
import {numbers, table} from './tables.js';

// All of its memory is committed from the start, so its peak says nothing.
const isFixed = row => row.buffer || row.kind === 'SnapshotHeap';

function gauge(row) {
  if (!row.budget) return html('span', {class: 'live'}, 'no budget');
  const share = bytes => Math.min(100, 100 * (bytes ?? 0) / row.budget);
  const part = (kind, bytes) => html('div', {class: kind, style: `width: ${share(bytes)}%`});
  const near = !isFixed(row) && row.peak >= 0.9 * row.budget;
  const words = isFixed(row) ? `${size(row.budget)} ${row.buffer ? 'buffer' : 'range'}`
                             : `${Math.round(100 * row.peak / row.budget)}% of ${size(row.budget)}`;
  return html('div', {class: 'gauge' + (near ? ' bad' : '')},
              html('div', {class: 'bar track'}, part('free', row.committed), part('used', row.used),
                   html('div', {class: 'peak', style: `left: calc(${share(row.peak)}% - 1px)`})),
              html(near ? 'b' : 'span', {style: 'margin-left: 8px'}, words));
}

function map(row) {
  if (!row.map?.cells.length) return '';
  const cells = row.map.cells, style = getComputedStyle(document.body);
  const canvas =
      html('canvas', {width: cells.length, height: 14, title: `${size(row.map.cell_bytes)} a column`});
  const pen = canvas.getContext('2d');
  for (const colour of ['--free', '--used']) {
    pen.fillStyle = style.getPropertyValue(colour);
    cells.forEach((percent, i) => {
      const height = colour === '--free' ? 14 : Math.ceil(14 * percent / 100);
      if (percent !== null) pen.fillRect(i, 14 - height, 1, height);
    });
  }
  return canvas;
}

export function drawAllocators(rows) {
  const kind = row => row.kind ?? (row.count > 1 ? `${count(row.count)} ended` : 'ended');
  byId('unknown').hidden = data.tracked;
  table(byId('allocators'), [
    {title: 'Name', key: row => row.name, style: 'wide',
     show: row => html('span', {}, html('bdi', {}, row.name), ' ', html('small', {}, kind(row)))},
    numbers('Used', 'used', size), numbers('Committed', 'committed', size), numbers('Peak', 'peak', size),
    // A run that died has counted no blocks.
    numbers('Blocks', 'blocks', blocks => blocks || data.complete ? count(blocks) : ''),
    {title: 'Peak against budget', number: true, style: 'gauge',
     key: row => row.budget && !isFixed(row) ? row.peak / row.budget : -1,
     show: gauge},
    {title: 'Map, by address', style: 'gauge', show: map}], 'There are no allocators.')(rows);
}
