// The HTML page around a report's JSON. Its script puts data into the page only as text nodes and numbers.
// Each literal stays under the 16 KiB that MSVC allows.
#include "report_file.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr std::string_view kStart = R"html(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>Strata memory report</title>
<style>
:root { color-scheme: light dark; --page: #fff; --ink: #1c2430; --dim: #5d6877; --rule: #dde2e8;
        --track: #edf0f3; --used: #1f66b5; --free: #bcd8f5; --level: #e5dcf5; --bad: #bd2525; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14181e; --ink: #e2e7ee; --dim: #98a3b3; --rule: #303844; --track: #232a33;
          --used: #6fb1fa; --free: #28476b; --level: #42365c; --bad: #ff8585; }
}
body { font: 14px/1.4 system-ui, sans-serif; color: var(--ink); background: var(--page); max-width: 1160px;
       margin: 0 auto; padding: 16px 20px; }
h1 { font-size: 20px; margin: 0 0 10px; }
h2 { font-size: 15px; margin: 0 auto 0 0; }
header { display: flex; flex-wrap: wrap; gap: 4px 16px; align-items: baseline; margin: 22px 0 6px; }
header span, header label, p, small, .live { color: var(--dim); }
p { margin: 6px 0; }
#summary { display: flex; flex-wrap: wrap; gap: 8px 36px; color: var(--dim); }
#summary b { display: block; font-size: 20px; color: var(--ink); }
.bad, #summary .bad b { color: var(--bad); }
i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; }
.used { background: var(--used); fill: var(--used); }
.free { background: var(--free); fill: var(--free); }
.track { background: var(--track); }
.peak { background: var(--ink); width: 2px; }
.unknown, canvas { background: conic-gradient(var(--dim) 0 25%, var(--track) 0) 0 0 / 2px 2px; }
svg { width: 100%; display: block; font-size: 12px; }
svg text { fill: var(--dim); }
svg line { stroke: var(--rule); }
svg .edge { stroke: var(--dim); stroke-dasharray: 3 3; }
svg .budget { stroke: var(--bad); }
.level rect { fill: var(--level); }
.level text { fill: var(--ink); }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 3px 8px; border-bottom: 1px solid var(--rule); }
th { white-space: nowrap; }
td { overflow-wrap: anywhere; unicode-bidi: isolate; min-width: 4em; }
th button { all: unset; cursor: pointer; }
th button:focus-visible { outline: 2px solid var(--used); }
[aria-sort=ascending]::after { content: " \25b4"; }
[aria-sort=descending]::after { content: " \25be"; }
.number { text-align: right; white-space: nowrap; }
td small { white-space: nowrap; margin-left: 6px; }
pre { margin: 2px 0 4px 14px; white-space: pre-wrap; font-size: 12px; }
.bar { position: relative; display: inline-block; vertical-align: middle; width: 130px; height: 12px; }
.bar div { position: absolute; height: 100%; }
.gauge { white-space: nowrap; }
canvas { display: block; width: 256px; height: 14px; image-rendering: pixelated; }
#flame { position: relative; overflow: hidden; }
#flame button { all: unset; position: absolute; box-sizing: border-box; height: 17px; font-size: 12px; line-height: 17px;
                text-indent: 3px; overflow: hidden; white-space: nowrap; cursor: pointer; color: #1c2430;
                border-right: 1px solid var(--page); background: hsl(var(--hue) 55% 80%); }
#flame button:hover, #flame button:focus-visible { background: hsl(var(--hue) 70% 68%); }
#lines td:nth-child(n+2) { white-space: nowrap; max-width: 14em; overflow: hidden; text-overflow: ellipsis; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin-left: 64px; }
</style>
<h1>Strata memory report</h1>
<noscript>This page needs JavaScript. The same data is in its source, as JSON.</noscript>
<div id="summary"></div>
<section class="profile" hidden>
<p id="basis"></p>
<header><h2>Advice</h2></header>
<div id="advice" class="scroll"></div>
<header><h2>Where memory goes</h2>
  <label><input type="radio" name="flame" value="live_bytes"> live</label>
  <label><input type="radio" name="flame" value="peak_bytes" checked> at the peak</label>
  <label><input type="radio" name="flame" value="total_bytes"> all allocated</label></header>
<div id="flame"></div>
<header><h2>Live bytes over frames</h2>
  <label><input type="radio" name="stacked" value="allocator" checked> by allocator</label>
  <label><input type="radio" name="stacked" value="tag"> by tag</label></header>
<div id="stacked"></div>
<header><h2>Tags</h2></header>
<div id="tags" class="scroll"></div>
<header><h2>Profiled sites</h2>
  <input id="lines-filter" type="search" placeholder="Filter" aria-label="Filter the profiled sites"></header>
<div id="lines" class="scroll"></div>
</section>
<header><h2>Usage over frames</h2><span><i class="used"></i>used</span>
  <span><i class="free"></i>committed</span><span><i style="background: var(--level)"></i>level</span></header>
<div id="timeline"></div>
<header><h2>Allocators</h2><span><i class="used"></i>used</span>
  <span><i class="free"></i>committed, but free</span>
  <span><i class="peak"></i>peak</span><span><i class="track"></i>rest of the budget</span>
  <span id="unknown" hidden><i class="unknown"></i>only strata::debug can map this</span></header>
<div id="allocators" class="scroll"></div>
<header><h2>Sites and leaks</h2><label><input id="only-leaks" type="checkbox"> leaks only</label>
  <input id="filter" type="search" placeholder="Filter" aria-label="Filter the sites"></header>
<div id="sites" class="scroll"></div>
<script id="data" type="application/json">)html";

constexpr std::string_view kHelpers = R"html(</script>
<script>
'use strict';
const byId = id => document.getElementById(id);
const data = JSON.parse(byId('data').textContent);
const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);
const count = new Intl.NumberFormat('en-US').format;

// Strings among the children become text nodes.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
    fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

function size(bytes) {
  let unit = 0;
  for (; bytes >= 1024 && unit < 6; ++unit) bytes /= 1024;
  return Number(bytes.toFixed(1)) + ' ' + ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'][unit];
}

// A column is {title, key, show, number, left}. Only the first rows are drawn, so that a long table
// opens at once. Returns a function that takes the rows.
function table(place, columns, nothing, page = 200) {
  const collator = new Intl.Collator('en', {numeric: true});
  const body = html('tbody', {}), note = html('p', {}), more = html('button', {}, 'Show more');
  let rows = [], limit = page, sorted = null, sign = 1;
  const aligned = column => column.number && !column.left ? {class: 'number'} : {};
  function draw() {
    if (sorted) {
      const compare = sorted.number ? (a, b) => a - b : collator.compare;
      const keyed = rows.map(row => ({row, key: sorted.key(row)}));
      rows = keyed.sort((a, b) => sign * compare(a.key, b.key)).map(each => each.row);
    }
    body.replaceChildren();
    for (const row of rows.slice(0, limit)) {
      body.append(html('tr', {}, ...columns.map(
          column => html('td', aligned(column), (column.show ?? column.key)(row)))));
    }
    note.replaceChildren(...(rows.length > limit ? [`${count(limit)} of ${count(rows.length)} rows. `, more]
                                                 : rows.length ? [] : [nothing]));
  }
  more.onclick = () => { limit *= 2; draw(); };
  const heads = columns.map(column => {
    const head = html('th', aligned(column), column.key ? html('button', {}, column.title) : column.title);
    head.onclick = column.key && (() => {
      sign = sorted === column ? -sign : column.number ? -1 : 1;
      sorted = column;
      for (const other of heads) other.removeAttribute('aria-sort');
      head.setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
      draw();
    });
    return head;
  });
  place.append(html('table', {}, html('thead', {}, html('tr', {}, ...heads)), body), note);
  return newRows => { rows = newRows; limit = page; draw(); };
}

const numbers = (title, field, format) => ({
  title, number: true, key: row => row[field] ?? -1,
  show: row => row[field] === undefined ? '' : html('span', {title: count(row[field])}, format(row[field]))});

const where = site => site.file ? `${site.file}:${site.line}` : site.stack[0] ?? '(no site)';
const lastPart = place => place.replace(/^[^ ]*[/\\]/, '');

// Where several rows have one line, as a wrapper's do, each also names its caller.
function siteColumn(sites) {
  const rows = new Map();
  for (const site of sites) rows.set(where(site), (rows.get(where(site)) ?? 0) + 1);
  const show = site => {
    const frames = site.stack.length ? site.stack : site.callers.map(caller => `called from ${caller}`);
    const own = site.stack.findIndex(frame => frame.startsWith(where(site)));
    const caller = rows.get(where(site)) > 1 && own >= 0 && site.stack[own + 1];
    const from = caller ? [html('span', {class: 'live'}, ` from ${lastPart(caller).slice(0, 60)}`)] : [];
    return html('details', {}, html('summary', {}, where(site), ...from), html('pre', {}, frames.join('\n')));
  };
  return {title: 'Site', key: where, show: site => site.stack.length || site.callers?.length ? show(site) : where(site)};
}

// An empty chart of bytes over frames, and where each lies in it.
function axes(frames, highest, label) {
  const width = 1160, left = 64, top = 8, bottom = 150;
  const yStep = 2 ** Math.ceil(Math.log2(highest / 5)), most = Math.ceil(highest / yStep) * yStep;
  const x = frame => left + (width - left - 1) * Math.min(frame / frames, 1);
  const y = bytes => bottom - (bottom - top) * bytes / most;
  const rule = (bytes, kind) => svg('line', {x1: left, x2: width, y1: y(bytes), y2: y(bytes), class: kind});
  const chart = svg('svg', {role: 'img', 'aria-label': label, viewBox: `0 0 ${width} ${bottom + 22}`});
  for (let bytes = 0; bytes <= most; bytes += yStep)
    chart.append(rule(bytes, ''), svg('text', {x: left - 8, y: y(bytes) + 4, 'text-anchor': 'end'}, size(bytes)));
  const decade = 10 ** Math.floor(Math.log10(frames));
  const xStep = Math.max(1, decade / (frames / decade < 2 ? 5 : frames / decade < 5 ? 2 : 1));
  for (let frame = 0; x(frame) < width - 30; frame += xStep)
    chart.append(svg('text', {x: x(frame), y: bottom + 15, 'text-anchor': 'middle'}, count(frame)));
  chart.append(svg('text', {x: left - 16, y: bottom + 15, 'text-anchor': 'end'}, 'frame'));
  return {chart, x, y, rule, width, left, top, bottom};
}
)html";

constexpr std::string_view kSections = R"html(
function drawSummary(total, leaks) {
  const tile = (label, value, bad) => html('div', bad ? {class: 'bad'} : {}, html('b', {}, value), label);
  byId('summary').append(
      tile('used', size(total.used)), tile('committed', size(total.committed)),
      tile('peak', size(total.peak)), tile('total budget', total.budget ? size(total.budget) : 'none'),
      tile('live blocks', count(total.blocks)),
      leaks ? tile(`in ${count(sum(leaks, 'blocks'))} blocks marked as leaked`,
                   size(sum(leaks, 'bytes')), leaks.length)
            : tile('leaks', 'not tracked'));
}

function drawTimeline(line, budget) {
  const kLane = 19, most = Math.max(1024, ...line.committed), showBudget = budget && budget <= 4 * most;
  const {chart, x, y, rule, width: kWidth, left: kLeft, top: kTop, bottom: kBottom} =
      axes(line.frames, Math.max(most, showBudget ? budget : 0), 'Memory at the end of each frame');
  const edge = i => x(i * line.frames_per_sample);
  for (const [values, kind] of [[line.committed, 'free'], [line.used, 'used']]) {
    const steps = values.map((bytes, i) => `V${y(bytes)}H${edge(i + 1)}`).join('');
    chart.append(svg('path', {class: kind, d: `M${kLeft} ${kBottom}${steps}V${kBottom}Z`}));
  }
  if (showBudget) {
    chart.append(rule(budget, 'budget'), svg('text', {x: kLeft + 6, y: y(budget) + 14}, 'total budget'));
  }
  line.used.forEach((used, i) => chart.append(svg(
      'rect', {x: edge(i), width: edge(i + 1) - edge(i), y: kTop, height: kBottom - kTop,
               fill: 'transparent'},
      svg('title', {}, `frame ${count(i * line.frames_per_sample)}: ${size(used)} used, ` +
                       `${size(line.committed[i])} committed`))));

  const lanes = [];  // Where the last level in each ends.
  const edges = new Set();
  for (const level of line.levels) {
    const left = Math.min(x(level.begin), kWidth - 3), right = x(level.end ?? line.frames);
    const free = lanes.findIndex(end => end <= level.begin), lane = free >= 0 ? free : lanes.length;
    lanes[lane] = level.end ?? Infinity;
    const box = {x: left, y: kBottom + 22 + lane * kLane,
                 width: Math.max(right - left - 1, 3), height: kLane - 2};
    const span = `${level.name}: from frame ${count(level.begin)}` +
                 (level.end === null ? ', still open' : ` to ${count(level.end)}`);
    for (const at of box.width > 20 ? [left, right] : []) edges.add(at);
    chart.append(svg('svg', {...box, class: 'level'}, svg('title', {}, span),
                     svg('rect', {width: box.width, height: box.height}),
                     svg('text', {x: 5, y: 13}, level.name)));
  }
  for (const at of edges) chart.append(svg('line', {class: 'edge', x1: at, x2: at, y1: kTop, y2: kBottom}));
  chart.setAttribute('viewBox', `0 0 ${kWidth} ${kBottom + 22 + lanes.length * kLane}`);
  byId('timeline').append(chart);
  if (line.levels_dropped)
    byId('timeline').append(html('p', {}, `${count(line.levels_dropped)} more levels are not marked.`));
}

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
  if (!row.map?.cells.length) return row.map === null ? 'no memory was left for a map' : '';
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

function drawAllocators(rows) {
  const kind = row => row.kind ?? (row.count > 1 ? `${count(row.count)} ended` : 'ended');
  byId('unknown').hidden = data.tracked;
  table(byId('allocators'), [
    {title: 'Name', key: row => row.name,
     show: row => html('span', {}, html('bdi', {}, row.name), ' ', html('small', {}, kind(row)))},
    numbers('Used', 'used', size), numbers('Committed', 'committed', size), numbers('Peak', 'peak', size),
    numbers('Blocks', 'blocks', count),
    {title: 'Peak against budget', number: true, left: true, 
     key: row => row.budget && !isFixed(row) ? row.peak / row.budget : -1,
     show: gauge},
    {title: 'Map, by address', show: map}], 'There are no allocators.')(rows);
}

function drawSites(sites) {
  const kStates = {leaked: 'leaked', ended: 'leaked, ended', live: 'live'};
  const state = site => site.lost_blocks ? 'leaked, lost' : kStates[site.state];
  sites = [...sites.filter(site => site.lost_blocks), ...sites.filter(site => !site.lost_blocks)];
  const show = table(byId('sites'), [
    {title: 'State', key: state, show: site => html('span', {class: site.state === 'live' ? 'live' : 'bad'}, state(site))},
    siteColumn(sites),
    {title: 'Type', key: site => site.type}, {title: 'Allocator', key: site => site.allocator},
    numbers('Blocks', 'blocks', count), numbers('Bytes', 'bytes', size)], 'No site matches.');
  const update = () => {
    const wanted = byId('filter').value.toLowerCase(), onlyLeaks = byId('only-leaks').checked;
    const words = site => [where(site), site.type, site.allocator, ...site.stack].join('\n').toLowerCase();
    show(sites.filter(site => !(onlyLeaks && site.state === 'live') && words(site).includes(wanted)));
  };
  byId('filter').oninput = byId('only-leaks').onchange = update;
  update();
}

// Says why a section is empty, and removes its legend and controls.
function excuse(id, text) {
  const header = byId(id).previousElementSibling;
  header.replaceChildren(header.firstElementChild);
  byId(id).append(html('p', {}, text));
}
)html";

constexpr std::string_view kEnd = R"html(
drawSummary(data.total, data.sites?.filter(site => site.state !== 'live'));
drawAllocators([...data.allocators, ...data.ended]);
if (!data.timeline)
  excuse('timeline', 'Frames are not recorded in the fast variant. Call strata::StartProfile() to see them.');
else if (!data.timeline.frames) excuse('timeline', 'No frame has ended yet. Each call of strata::EndFrame() adds one, as does each frame that strata-run --profile sees.');
else drawTimeline(data.timeline, data.total.budget);
if (data.tracked) drawSites(data.sites);
else excuse('sites', 'Sites and leaks are not tracked in the fast variant. Link strata::debug to see them.');
if (data.profile) drawProfile(data.profile);
</script>
</html>
)html";

}  // namespace

void WritePageStart(FileWriter& file) noexcept { file << kStart; }

void WritePageEnd(FileWriter& file) noexcept {
  file << kHelpers << kSections;
  WriteProfileScript(file);
  file << kEnd;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
