// Live bytes over the run, and what grew in a part of it.
import {byId, count, groupBy, html, lastPart, signedSize, size, sum, svg} from './basics.js';
import {axes, moment} from './charts.js';
import {lineColumn, numbers, rowsOf, table, where} from './tables.js';
import {choose, matches, view, whenChanged} from './view.js';

// A site's live bytes at the end of a point. Its changes are pairs of a point and the bytes from then on.
function liveAt(site, point) {
  let bytes = 0;
  for (let i = 0; site.live_changes[i] <= point; i += 2) bytes = site.live_changes[i + 1];
  return bytes;
}

function seriesOf(sites, points) {
  const steps = Array(points).fill(0);
  for (const {live_changes: changes} of sites) {
    for (let i = 0; i < changes.length; i += 2) steps[changes[i]] += changes[i + 1] - (changes[i - 1] ?? 0);
  }
  let bytes = 0;
  return steps.map(step => bytes += step);
}

function bandsOf(sites, points) {
  const kColours = [212, 28, 140, 350, 270, 52, 180, 315, 90];
  const nameOf = {place: site => lastPart(where(site)).slice(0, 80), tag: site => site.tag || 'no tag'}[view.bands] ?? (site => site.allocator);
  const groups = groupBy(sites, nameOf).map(group => ({name: nameOf(group[0]), sites: group, live: seriesOf(group, points)}));
  for (const group of groups) group.most = Math.max(...group.live);
  const ranked = groups.filter(group => group.most).sort((a, b) => b.most - a.most), rest = ranked.slice(kColours.length);
  const bands = ranked.slice(0, kColours.length).map((group, i) => ({...group, colour: `hsl(${kColours[i]} 60% 55%)`}));
  if (rest.length) bands.push({name: `${count(rest.length)} more`, live: seriesOf(rest.flatMap(group => group.sites), points), colour: 'var(--dim)'});
  return bands;
}

export function drawGrowth(profile) {
  const byFrames = profile.frames > 0, points = profile.live.length;
  const step = byFrames ? profile.frames_per_point : profile.milliseconds_per_point;
  const unit = byFrames ? 1 : 1000;  // The fields hold frames or seconds.
  const pointOf = text => Math.max(0, Math.min(points, Math.round(Number(text) * unit / step) || 0));
  const range = () => view.from === '' && view.to === '' ? null : [pointOf(view.from), view.to === '' ? points : pointOf(view.to)].sort((a, b) => a - b);
  const shade = svg('rect', {class: 'range'});
  let x = null;

  function listen(chart, left, width) {
    const pointAt = event => {
      const box = chart.getBoundingClientRect();
      return Math.max(0, Math.min(points, ((event.clientX - box.left) * width / box.width - left) / (width - left - 1) * points));
    };
    chart.onpointerdown = down => {
      const select = event => {
        const [first, last] = [pointAt(down), pointAt(event)].sort((a, b) => a - b), from = Math.min(Math.floor(first), points - 1);
        choose({from: String(from * step / unit), to: String(Math.max(Math.ceil(last), from + 1) * step / unit)}, down);
      };
      select(down);
      const dragging = new AbortController();
      addEventListener('pointermove', select, {signal: dragging.signal});
      for (const end of ['pointerup', 'pointercancel']) addEventListener(end, () => dragging.abort(), {signal: dragging.signal});
    };
  }

  function drawBands() {
    const bands = bandsOf(profile.sites.filter(matches), points), below = Array(points).fill(0);
    const totals = below.map((_, i) => bands.reduce((bytes, band) => bytes + band.live[i], 0));
    // Resident memory would flatten a part of the heap, or a heap that is far smaller.
    const resident = !view.filter && Math.max(...profile.resident) <= 12 * Math.max(...totals) ? profile.resident.filter(Boolean) : [];
    const frame = axes(byId('stacked'), points * step, byFrames, Math.max(1024, ...totals, ...resident), 'Live bytes over the run');
    const {chart, y, top, bottom} = frame;
    x = point => frame.x(point * step);
    const outline = values => values.map((bytes, i) => `V${y(bytes)}H${x(i + 1)}`).join('');
    chart.append(...bands.map(band => svg('path', {fill: band.colour, d: `M${x(0)} ${bottom}${outline(band.live.map((bytes, i) => below[i] += bytes))}V${bottom}Z`},
                                          svg('title', {}, band.name))).reverse());
    const legend = bands.map(band => html('span', {}, html('i', {style: `background: ${band.colour}`}), html('bdi', {}, band.name)));
    if (resident.length === points) {
      chart.append(svg('path', {class: 'resident', d: `M${x(0)} ${y(resident[0])}${outline(resident)}`}));
      legend.push(html('span', {}, html('i', {class: 'peak'}), 'all resident memory'));
    }
    let labelled = -Infinity;
    for (const mark of profile.moments.slice(0, 100)) {
      const at = frame.x(byFrames ? mark.frame : mark.milliseconds);
      chart.append(svg('line', {class: 'edge', x1: at, x2: at, y1: top, y2: bottom}, svg('title', {}, mark.name)));
      if (at < labelled || mark.name.endsWith(':end')) continue;
      chart.append(svg('text', {x: at + 4, y: top + 12}, mark.name.replace(/:begin$/, '').slice(0, 20)));
      labelled = at + 7 * Math.min(mark.name.length, 20);
    }
    shade.setAttribute('y', top);
    shade.setAttribute('height', bottom - top);
    chart.append(shade);
    listen(chart, frame.left, frame.width);
    byId('stacked').replaceChildren(chart, html('p', {class: 'legend'}, ...legend));
  }

  const showRows = table(byId('grew'), [lineColumn('grown'), numbers('Grew by', 'grown', signedSize), numbers('To', 'after', size)], 'Nothing grew or shrank there.', 10);
  function drawRange() {
    const [from, to] = range() ?? [0, 0];
    shade.setAttribute('x', x(from));
    shade.setAttribute('width', x(to) - x(from));
    byId('grew').hidden = !range();
    if (!range()) return byId('range-sum').replaceChildren(byFrames ? '(frames)' : '(seconds)');
    const sites = profile.sites.filter(matches).map(site => ({...site, after: liveAt(site, to - 1), grown: liveAt(site, to - 1) - liveAt(site, from - 1)}));
    const clear = html('button', {class: 'link'}, 'Clear');
    clear.onclick = () => choose({from: '', to: ''});
    byId('range-sum').replaceChildren(html('b', {}, signedSize(sum(sites, 'grown'))), ` from ${moment(from * step, byFrames)} to ${moment(to * step, byFrames)}. `, clear);
    showRows(rowsOf(sites, where, ['grown', 'after']).filter(row => row.grown));
  }

  whenChanged(['filter', 'bands'], drawBands);
  whenChanged(['filter', 'bands', 'from', 'to'], drawRange);
  addEventListener('resize', () => {
    drawBands();
    drawRange();
  });
}
