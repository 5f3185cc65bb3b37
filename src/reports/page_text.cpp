// Written by scripts/embed-page from the files in page/. Edit those.
// clang-format off
#include "report_file.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {

void WritePageStart(FileWriter& file) noexcept {
  file << R"page(<!DOCTYPE html>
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
td { unicode-bidi: isolate; vertical-align: top; }
td.wide { overflow-wrap: anywhere; min-width: 20em; }
td.name { white-space: nowrap; max-width: 16em; overflow: hidden; text-overflow: ellipsis; }
th button { all: unset; cursor: pointer; }
th button:focus-visible { outline: 2px solid var(--used); }
[aria-sort=ascending]::after { content: " \25b4"; }
[aria-sort=descending]::after { content: " \25be"; }
.number { text-align: right; white-space: nowrap; }
td small { white-space: nowrap; margin-left: 6px; }
pre { margin: 2px 0 6px 14px; max-width: min(calc(100vw - 70px), 760px); overflow-x: auto; font-size: 12px; }
.bar { position: relative; display: inline-block; vertical-align: middle; width: 130px; height: 12px; }
.bar div { position: absolute; height: 100%; }
.gauge { white-space: nowrap; }
canvas { display: block; width: 256px; height: 14px; image-rendering: pixelated; }
#flame { position: relative; overflow: hidden; }
#flame button { all: unset; position: absolute; box-sizing: border-box; height: 17px; font-size: 12px; line-height: 17px;
                text-indent: 3px; overflow: hidden; white-space: nowrap; cursor: pointer; color: #1c2430;
                border-right: 1px solid var(--page); background: hsl(var(--hue) 55% 80%); }
#flame button:hover, #flame button:focus-visible { background: hsl(var(--hue) 70% 68%); }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin-left: 64px; }
#flame button:focus-visible { outline: 2px solid var(--ink); outline-offset: -2px; }
#run { overflow-wrap: anywhere; }
#notes p { border-left: 3px solid var(--bad); padding-left: 8px; color: var(--ink); overflow-wrap: anywhere; }
#search { position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; gap: 4px 12px; align-items: baseline;
          padding: 8px 0; background: var(--page); border-bottom: 1px solid var(--rule); }
#filter { flex: 0 1 26em; min-width: 0; font: inherit; padding: 3px 6px; }
section { scroll-margin-top: 56px; }
mark { background: #ffe066; color: #1c2430; }
.link { all: unset; cursor: pointer; color: var(--used); text-decoration: underline; white-space: nowrap; }
.link:focus-visible { outline: 2px solid var(--used); }
.match { display: block; color: var(--dim); font-size: 12px; }
#stacked svg { cursor: crosshair; touch-action: pan-y; user-select: none; }
.resident { fill: none; stroke: var(--ink); stroke-width: 1.5; }
.range { fill: var(--ink); opacity: 0.18; pointer-events: none; }
input[type=number] { width: 7em; }
</style>
<h1>Strata memory report</h1>
<noscript>This page needs JavaScript. The same data is in its source, as JSON.</noscript>
<p id="run"></p>
<div id="summary"></div>
<div id="notes"></div>
<div id="search" hidden>
  <input id="filter" name="filter" type="search" autocomplete="off" aria-label="Filter the whole page"
         placeholder="Filter by file, function, tag or allocator (press /)">
  <span id="matched" role="status"></span>
</div>
<section id="comparison-part" hidden>
  <header><h2>Against the older run</h2></header>
  <p id="against"></p>
  <div id="peaks" class="scroll"></div>
  <header><h2>Lines that changed</h2></header>
  <div id="changes" class="scroll"></div>
</section>
<section id="leaks-part" hidden>
  <header><h2>Leaks</h2></header>
  <p><b>Lost</b>: nothing points to the block any more, so it can never be freed. <b>Reachable</b>: it was left behind, but
     something still points to it. <b>Ended</b>: it was never destroyed, and went with its level or allocator.</p>
  <div id="leaks" class="scroll"></div>
</section>
<section class="profile" hidden>
  <header><h2>Live bytes over time</h2>
    <label><input type="radio" name="bands" value="place" autocomplete="off"> by line</label>
    <label><input type="radio" name="bands" value="allocator" autocomplete="off"> by allocator</label>
    <label><input type="radio" name="bands" value="tag" autocomplete="off"> by tag</label></header>
  <div id="stacked"></div>
  <p id="range">Drag over the chart to see what grew there, or give a range:
    <label>from <input type="number" name="from" min="0" autocomplete="off"></label>
    <label>to <input type="number" name="to" min="0" autocomplete="off"></label> <span id="range-sum" role="status"></span></p>
  <div id="grew" class="scroll" hidden></div>
  <header><h2>Advice</h2></header>
  <div id="advice" class="scroll"></div>
  <header><h2>Where memory goes</h2><label>Show <select name="measure" autocomplete="off"></select></label></header>
  <div id="flame"></div>
</section>
<section id="lines-part" class="profile" hidden>
  <header><h2>Profiled lines</h2></header>
  <div id="lines" class="scroll"></div>
  <header><h2>Tags</h2></header>
  <div id="tags" class="scroll"></div>
</section>
<header><h2>Usage and levels</h2><span><i class="used"></i>used</span>
  <span><i class="free"></i>committed</span><span><i style="background: var(--level)"></i>level</span></header>
<div id="timeline"></div>
<header><h2>Allocators</h2><span><i class="used"></i>used</span>
  <span><i class="free"></i>committed, but free</span>
  <span><i class="peak"></i>peak</span><span><i class="track"></i>rest of the budget</span>
  <span id="unknown" hidden><i class="unknown"></i>only strata::debug can map this</span></header>
<div id="allocators" class="scroll"></div>
<header><h2>Live blocks</h2></header>
<div id="sites" class="scroll"></div>
<script id="data" type="application/json">)page";
}

void WritePageEnd(FileWriter& file) noexcept {
  file << R"page(</script>
<script>
'use strict';
// What every part of the page uses. Data goes into the page only as text nodes and numbers.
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

const signedSize = bytes => (bytes < 0 ? '-' : '+') + size(Math.abs(bytes));
const lastPart = place => place.replace(/^[^ ]*[/\\]/, '');

function describeRun(run) {
  const date = run.date ? new Date(Math.min(run.date, 1e11) * 1000).toISOString().slice(0, 16).replace('T', ' ') + ' UTC' : '';
  return [run.command || run.program, run.command.startsWith(run.program) ? '' : run.program, date].filter(Boolean).join(' \u00b7 ');
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return [...groups.values()];
}

// Says why a section is empty, and removes its legend and controls.
function excuse(id, text) {
  const header = byId(id).previousElementSibling;
  header.replaceChildren(header.firstElementChild);
  byId(id).append(html('p', {}, text));
}
// What the reader has chosen. It lives in the page's address, so that a link or Back shows the same again.

const view = {};
const defaults = {filter: '', bands: '', measure: 'peak_bytes', from: '', to: '', zoom: '', sort: ''};
const painters = [];

// Has `paint` run now and then whenever one of these choices changes.
function whenChanged(names, paint) {
  painters.push({names, paint});
  paint();
}

function show(choices) {
  const changed = Object.keys(defaults).filter(name => view[name] !== choices[name]);
  Object.assign(view, choices);
  for (const control of document.querySelectorAll('input[name], select[name]')) {
    if (control.type === 'radio') control.checked = control.value === view[control.name];
    else if (control.value !== view[control.name]) control.value = view[control.name];
  }
  for (const {names, paint} of painters) if (names.some(name => changed.includes(name))) paint();
}

let lastTyped = null;

// A run of keys in one field, or of moves in one drag, is one step for Back.
function choose(changes, gesture = null) {
  const choices = {...view, ...changes};
  const address = '#' + new URLSearchParams(Object.entries(choices).filter(([name, value]) => value !== defaults[name]));
  if (gesture !== null && gesture === lastTyped) history.replaceState(null, '', address);
  else history.pushState(null, '', address);
  lastTyped = gesture;
  show(choices);
}

function startView(ownDefaults) {
  Object.assign(defaults, ownDefaults);
  const follow = () => {
    const given = new URLSearchParams(location.hash.slice(1));
    lastTyped = null;
    show(Object.fromEntries(Object.entries(defaults).map(([name, value]) => [name, given.get(name) ?? value])));
  };
  addEventListener('popstate', follow);
  addEventListener('hashchange', follow);
  addEventListener('pageshow', follow);
  for (const control of document.querySelectorAll('input[name], select[name]')) {
    const typed = control.type === 'search' || control.type === 'number';
    control.addEventListener(typed ? 'input' : 'change', () => choose({[control.name]: control.value}, typed ? control : null));
  }
  follow();
}

const searchable = new WeakMap();
const wordsOf = site => [site.place, site.function, site.library, site.type, site.tag, site.allocator, ...site.stack ?? []].filter(Boolean);

// A filter that is a whole "file:line" does not also find the lines whose numbers begin so.
function findIn(text) {
  const wanted = view.filter.toLowerCase();
  let at = text.indexOf(wanted);
  while (at >= 0 && /:\d+$/.test(wanted) && /\d/.test(text[at + wanted.length] ?? '')) at = text.indexOf(wanted, at + 1);
  return at;
}

function matches(site) {
  if (!view.filter) return true;
  if (!searchable.has(site)) searchable.set(site, wordsOf(site).join('\n').toLowerCase());
  return findIn(searchable.get(site)) >= 0;
}

// The first of a site's texts in which the filter is found.
const matchIn = site => view.filter ? wordsOf(site).find(text => findIn(text.toLowerCase()) >= 0) : undefined;

function marked(text) {
  const at = view.filter ? findIn(text.toLowerCase()) : -1, end = at + view.filter.length;
  return at < 0 ? [text] : [text.slice(0, at), html('mark', {}, text.slice(at, end)), text.slice(end)];
}
// Tables, and the cell that shows a line with its call stacks.

// A column is {title, key, show, number, style}. Only the first rows are drawn, so that a long table opens at
// once. Returns a function that takes the rows.
function table(place, columns, nothing, page = 200) {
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

const numbers = (title, field, format) => ({
  title, number: true, key: row => row[field] ?? -1,
  show: row => row[field] === undefined ? '' : html('span', {title: count(row[field])}, format(row[field]))});

const words = (title, field) => ({title, key: row => row[field], show: row => html('bdi', {title: row[field]}, ...marked(row[field]))});

const where = site => site.place || site.stack?.[0] || '(no site)';

// One row for each key, with the sums of `fields`. The first of those orders the rows, and the sites of each.
function rowsOf(sites, keyOf, fields) {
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
function lineColumn(field) {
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
// Each allocator against its budget, with its map.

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

function drawAllocators(rows) {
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
// The frame of a chart of bytes over the run, and the chart of usage and levels.

// A run is measured in frames or, where it has none, in milliseconds.
const moment = (at, byFrames) => byFrames ? `frame ${count(at)}` : `${at / 1000} s`;

// An empty chart as wide as `place`, and where each moment and size lies in it.
function axes(place, length, byFrames, highest, label) {
  const width = Math.max(place.clientWidth, 320), left = 64, top = 8, bottom = 170;
  const yStep = 2 ** Math.ceil(Math.log2(highest / 5)), most = Math.ceil(highest / yStep) * yStep;
  const x = at => left + (width - left - 1) * Math.min(at / length, 1);
  const y = bytes => bottom - (bottom - top) * bytes / most;
  const rule = (bytes, kind) => svg('line', {x1: left, x2: width, y1: y(bytes), y2: y(bytes), class: kind});
  const chart = svg('svg', {role: 'img', 'aria-label': label, viewBox: `0 0 ${width} ${bottom + 22}`});
  for (let bytes = 0; bytes <= most; bytes += yStep)
    chart.append(rule(bytes, ''), svg('text', {x: left - 8, y: y(bytes) + 4, 'text-anchor': 'end'}, size(bytes)));
  const decade = 10 ** Math.floor(Math.log10(length));
  const xStep = Math.max(1, decade / (length / decade < 2 ? 5 : length / decade < 5 ? 2 : 1));
  for (let at = 0; x(at) < width - 30; at += xStep)
    chart.append(svg('text', {x: x(at), y: bottom + 15, 'text-anchor': 'middle'}, byFrames ? count(at) : at / 1000));
  chart.append(svg('text', {x: left - 16, y: bottom + 15, 'text-anchor': 'end'}, byFrames ? 'frame' : 'second'));
  return {chart, x, y, rule, width, left, top, bottom};
}

function drawTimeline(line, budget) {
  const kLane = 19, most = Math.max(1024, ...line.committed), showBudget = budget && budget <= 4 * most;
  const step = line.frames ? line.frames_per_sample : line.milliseconds_per_sample;
  const {chart, x, y, rule, width, left, top, bottom} = axes(byId('timeline'), line.frames || line.used.length * step, line.frames > 0,
                                                             Math.max(most, showBudget ? budget : 0), 'Used and committed memory');
  const edge = i => x(i * step);
  for (const [values, kind] of [[line.committed, 'free'], [line.used, 'used']]) {
    const steps = values.map((bytes, i) => `V${y(bytes)}H${edge(i + 1)}`).join('');
    chart.append(svg('path', {class: kind, d: `M${left} ${bottom}${steps}V${bottom}Z`}));
  }
  if (showBudget) chart.append(rule(budget, 'budget'), svg('text', {x: left + 6, y: y(budget) + 14}, 'total budget'));
  line.used.forEach((used, i) => chart.append(svg(
      'rect', {x: edge(i), width: edge(i + 1) - edge(i), y: top, height: bottom - top, fill: 'transparent'},
      svg('title', {}, `${moment(i * step, line.frames > 0)}: ${size(used)} used, ${size(line.committed[i])} committed`))));

  const lanes = [];  // Where the last level in each ends.
  const edges = new Set();
  for (const level of line.frames ? line.levels : []) {
    const begin = Math.min(x(level.begin), width - 3), end = x(level.end ?? line.frames);
    const free = lanes.findIndex(last => last <= level.begin), lane = free >= 0 ? free : lanes.length;
    lanes[lane] = level.end ?? Infinity;
    const box = {x: begin, y: bottom + 22 + lane * kLane, width: Math.max(end - begin - 1, 3), height: kLane - 2};
    const span = `${level.name}: from frame ${count(level.begin)}` + (level.end === null ? ', still open' : ` to ${count(level.end)}`);
    for (const at of box.width > 20 ? [begin, end] : []) edges.add(at);
    chart.append(svg('svg', {...box, class: 'level'}, svg('title', {}, span), svg('rect', {width: box.width, height: box.height}),
                     svg('text', {x: 5, y: 13}, level.name)));
  }
  for (const at of edges) chart.)page";
  file << R"page(append(svg('line', {class: 'edge', x1: at, x2: at, y1: top, y2: bottom}));
  chart.setAttribute('viewBox', `0 0 ${width} ${bottom + 22 + lanes.length * kLane}`);
  byId('timeline').replaceChildren(chart);
  if (line.levels_dropped) byId('timeline').append(html('p', {}, `${count(line.levels_dropped)} more levels are not marked.`));
}
// The flame graph. Callers stand above what they call. A function is one box wherever in it the calls were made,
// and under the last of them stands the line that allocates. It is one stop for Tab, and the arrows move within.

const hue = text => [...text].reduce((hash, c) => (hash * 31 + c.charCodeAt(0)) % 3600007, 7) % 360;

// What a site weighs under the chosen measure, which is one of its members or "level:" and a level's name.
const weightOf = site => !view.measure.startsWith('level:') ? Number(site[view.measure]) || 0
                                : site.allocator === view.measure.slice(6) ? site.level_peak_bytes : 0;

// Nameless frames of one library are one box, since their offsets tell a reader nothing.
function pathOf(site) {
  const nameOf = frame => /^.*?(?::\d+|\+0x[0-9a-f]+): (.*)$/s.exec(frame)?.[1] ?? lastPart(frame).replace(/\+0x[0-9a-f]+$/, '');
  const callers = site.stack.map(nameOf).reverse().filter((name, i, all) => name !== all[i - 1] || !site.stack.at(-1 - i).match(/\+0x[0-9a-f]+$/));
  return site.library && callers.length ? callers : [...callers, lastPart(where(site))];
}

function treeOf(sites, paths) {
  const root = {name: 'all', bytes: 0, children: new Map(), depth: 0};
  sites.forEach((site, i) => {
    const bytes = weightOf(site);
    if (!bytes || !matches(site)) return;
    let node = root;
    root.bytes += bytes;
    for (const name of paths[i]) {
      if (!node.children.has(name)) node.children.set(name, {name, bytes: 0, children: new Map(), site: i, depth: node.depth + 1, parent: node});
      (node = node.children.get(name)).bytes += bytes;
    }
  });
  return root;
}

function moveFocus(node, key) {
  const drawn = parent => [...parent.children.values()].filter(child => child.box).sort((a, b) => b.bytes - a.bytes);
  const row = node.parent ? drawn(node.parent) : [node], at = row.indexOf(node);
  const next = {ArrowUp: node.parent, ArrowDown: drawn(node)[0], ArrowLeft: row[at - 1], ArrowRight: row[at + 1]}[key];
  next?.box.focus();
}

function drawFlame(sites) {
  const kRow = 18, kLeastShare = 0.002;
  const paths = sites.map(pathOf);
  whenChanged(['filter', 'measure', 'zoom'], () => {
    const root = treeOf(sites, paths), chain = [root], boxes = [];
    // The zoom is a site's number and a depth in its stack.
    const [site, depth] = view.zoom.split('.').map(Number);
    for (const name of paths[site]?.slice(0, depth ?? 0) ?? []) {
      if (!chain.at(-1).children.has(name)) break;
      chain.push(chain.at(-1).children.get(name));
    }
    const whole = chain.at(-1).bytes;
    let rows = 2;
    function place(node, left, share) {
      const box = node.box = html('button', {
        title: `${node.name}\n${size(node.bytes)}, ${(100 * node.bytes / root.bytes).toFixed(1)}% of all`, tabindex: node === chain.at(-1) ? 0 : -1,
        style: `top: ${node.depth * kRow}px; left: ${100 * left}%; width: ${100 * share}%; --hue: ${hue(node.name)}`},
        share > 0.02 ? `${node.name} (${size(node.bytes)})` : '');
      box.onclick = () => choose({zoom: node === root ? '' : `${node.site}.${node.depth}`});
      box.onkeydown = event => {
        if (!event.key.startsWith('Arrow') || event.altKey) return;
        event.preventDefault();
        moveFocus(node, event.key);
      };
      boxes.push(box);
      rows = Math.max(rows, node.depth + 1);
      if (node.depth + 1 < chain.length) return place(chain[node.depth + 1], 0, 1);
      const children = [...node.children.values()].sort((a, b) => b.bytes - a.bytes), large = children.filter(child => child.bytes / whole >= kLeastShare);
      for (const child of large) {
        place(child, left, child.bytes / whole);
        left += child.bytes / whole;
      }
      if (large.length < children.length) box.title += `\n${count(children.length - large.length)} small parts are not drawn. Click to zoom in.`;
    }
    if (whole) place(root, 0, 1);
    const hadFocus = byId('flame').contains(document.activeElement);
    byId('flame').replaceChildren(...(whole ? boxes : [html('p', {}, 'Nothing.')]));
    byId('flame').style.height = `${rows * kRow}px`;
    if (hadFocus) chain.at(-1).box?.focus({preventScroll: true});
  });
}
// The tables of advice, lines, leaks and a comparison.

const tallies = [numbers('Live', 'live_bytes', size), numbers('At the peak', 'peak_bytes', size),
                 numbers('All allocated', 'total_bytes', size), numbers('Blocks', 'total_blocks', count)];

// The sites of one line share their advice.
function drawAdvice(profile) {
  const advised = profile.sites.filter(site => site.advice);
  if (!advised.length) {
    return excuse('advice', profile.frames ? 'There is none: no line clearly wants another allocator.'
                                           : 'No frames were seen, so there is no advice on lifetimes, and no line keeps growing.');
  }
  const lead = row => {
    const button = html('button', {class: 'link'}, 'Show its stacks');
    button.onclick = () => {
      choose({filter: row.place, measure: 'total_bytes', zoom: ''});
      byId('lines-part').scrollIntoView();
      const first = byId('lines').querySelector('details');
      if (first) first.open = true;
      first?.firstElementChild.focus({preventScroll: true});
    };
    return button;
  };
  const show = table(byId('advice'), [
    {title: 'Kind', key: row => row.kind, show: row => html('b', {}, row.kind)},
    {title: 'What was seen, and what to change', key: row => row.text, show: row => html('span', {}, ...marked(row.text)), style: 'wide'},
    numbers('Saves', 'saves_bytes', size), {title: '', show: lead}], 'No advice matches.', 8);
  whenChanged(['filter'], () => show(groupBy(advised.filter(matches), site => site.advice.text)
      .map(([site]) => ({...site.advice, place: site.place})).sort((a, b) => b.saves_bytes - a.saves_bytes)));
}

function drawLines(profile) {
  const levels = profile.levels.length ? [numbers("At its level's peak", 'level_peak_bytes', size)] : [];
  const show = table(byId('lines'), [lineColumn('weight'), words('Tag', 'tag'), words('Allocator', 'allocator'), ...tallies, ...levels], 'No line matches.', 20);
  whenChanged(['filter', 'measure'], () => show(rowsOf(profile.sites.filter(matches).map(site => ({...site, weight: weightOf(site)})), where,
                                                       ['weight', 'total_bytes', 'live_bytes', 'peak_bytes', 'total_blocks', 'level_peak_bytes'])));
  if (profile.tags.length) table(byId('tags'), [words('Tag', 'name'), ...tallies], '', 20)(profile.tags);
  else excuse('tags', 'There are none. A strata::ProfileTag labels what its thread allocates.');
}

// Lost blocks come first, and each line that only they hold stands under them.
function drawBlocks(id, sites) {
  const stateOf = site => site.lost_blocks ? 'lost' : {leaked: 'reachable', ended: 'ended', live: 'live'}[site.state];
  const states = id === 'leaks' ? [{title: 'State', key: stateOf, show: row => html('span', {class: 'bad'}, (row.held_by ? '\u21b3 ' : '') + stateOf(row))}] : [];
  const show = table(byId(id), [...states, lineColumn('bytes'), words('Type', 'type'), words('Allocator', 'allocator'), numbers('Blocks', 'blocks', count), numbers('Bytes', 'bytes', size)],
                     'No line matches.', id === 'leaks' ? 20 : 200);
  whenChanged(['filter'], () => {
    const rows = rowsOf(sites.filter(matches), site => JSON.stringify([stateOf(site), where(site), site.type, site.allocator, site.held_by]), ['bytes', 'blocks']);
    const held = new Map(groupBy(rows.filter(row => row.held_by), row => row.held_by).map(group => [group[0].held_by, group]));
    const withHeld = row => {
      const under = held.get(row.place) ?? [];
      held.delete(row.place);
      return [row, ...under];
    };
    const lost = rows.filter(row => row.lost_blocks && !row.held_by).flatMap(withHeld);
    show([...lost, ...[...held.values()].flat(), ...rows.filter(row => !row.lost_blocks && !row.held_by)]);
  });
}

function drawComparison(comparison) {
  const withGrowth = row => ({...row, grown: row.bytes - row.old_bytes});
  const nameOf = peak => peak.level === null ? 'the whole program' : `level "${peak.level}"`;
  const sizes = [numbers('Before', 'old_bytes', size), numbers('Now', 'bytes', size), numbers('Change', 'grown', signedSize)];
  const verdict = peak => Math.abs(peak.grown) <= 3 * peak.standard_error ? html('span', {class: 'live'}, peak.grown ? 'within the noise of sampling' : 'the same')
                          : html('b', peak.grown > 0 ? {class: 'bad'} : {}, peak.grown > 0 ? 'grew' : 'shrank');
  byId('comparison-part').hidden = false;
  byId('against').append(describeRun(comparison.against));
  table(byId('peaks'), [{title: 'At the peak of', key: nameOf}, ...sizes, {title: '', show: verdict}], '', 20)(comparison.peaks.map(withGrowth));
  const lines = comparison.peaks.flatMap(peak => peak.lines.map(line => ({...withGrowth(line), allocator: nameOf(peak)}))).sort((a, b) => b.grown - a.grown);
  const show = table(byId('changes'), [lineColumn('grown'), words('At the peak of', 'allocator'), ...sizes], 'No line changed.', 10);
  whenChanged(['filter'], () => show(lines.filter(matches)));
}
// Live bytes over the run, and what grew in a part of it.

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

function drawGrowth(profile) {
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
// The head of the page, and which of its parts a report has.

const {profile, timeline, total} = data;
const leaks = data.sites?.filter(site => site.state !== 'live');

function drawHead() {
  const tile = (label, value, bad) => html('div', bad ? {class: 'bad'} : )page";
  file << R"page({}, html('b', {}, value), label);
  if (data.program) document.title = `${lastPart(data.program)}: Strata memory report`;
  byId('run').append(describeRun(data));
  if (profile) {
    byId('run').append(html('br', {}), profile.sample_bytes ? `Estimated from ${count(sum(profile.sites, 'samples'))} samples, one for about ${size(profile.sample_bytes)}`
                                                            : 'Every block was counted', `, over ${count(profile.frames)} frames in ${(profile.milliseconds / 1000).toFixed(1)} s.`);
    byId('summary').append(tile('live at the peak', size(profile.peak_bytes)));
  }
  if (profile?.resident_peak_bytes > profile?.peak_bytes)
    byId('summary').append(tile(`resident at most, ${size(profile.resident_peak_bytes - profile.peak_bytes)} more`, size(profile.resident_peak_bytes)));
  byId('summary').append(
      tile('used at the end', size(total.used)), tile('committed', size(total.committed)), tile('committed at most', size(total.peak)),
      tile('total budget', total.budget ? size(total.budget) : 'none'),
      leaks && data.complete ? tile(`leaked in ${count(sum(leaks, 'blocks'))} blocks`, size(sum(leaks, 'bytes')), leaks.length) : tile('leaks', 'not tracked'));
  byId('notes').append(...data.notes.map(note => html('p', {}, note[0].toUpperCase() + note.slice(1))));
}

// What all the matching sites take together.
function drawSum() {
  const parts = [];
  if (profile) {
    const sites = profile.sites.filter(matches), share = 100 * sum(sites, 'peak_bytes') / (profile.peak_bytes || 1);
    parts.push(`${size(sum(sites, 'peak_bytes'))} at the peak (${share.toFixed(0)}%)`, `${size(sum(sites, 'live_bytes'))} live`, `${size(sum(sites, 'total_bytes'))} allocated in all`);
  } else if (data.sites) {
    parts.push(`${size(sum(data.sites.filter(site => site.state !== 'ended' && matches(site)), 'bytes'))} live`);
  }
  if (leaks?.length) parts.push(`${size(sum(leaks.filter(matches), 'bytes'))} leaked`);
  byId('matched').replaceChildren(view.filter ? `What matches takes ${parts.join(', ')}.` : '');
}

function drawProfile() {
  for (const part of document.getElementsByClassName('profile')) part.hidden = false;
  if (profile.live.length) {
    drawGrowth(profile);
  } else {
    excuse('stacked', 'The run was too short for a chart.');
    byId('range').hidden = true;
  }
  drawAdvice(profile);
  drawFlame(profile.sites);
  drawLines(profile);
}

const measures = [['peak_bytes', 'at the peak'], ['live_bytes', 'live at the end'], ['total_bytes', 'all that was allocated'],
                  ...(profile?.levels ?? []).map(level => [`level:${level.name}`, `level "${level.name}" at its own peak, ${size(level.peak_bytes)}`])];
document.querySelector('[name=measure]').append(...measures.map(([value, text]) => html('option', {value}, text)));
startView({bands: profile?.allocators.length > 1 ? 'allocator' : 'place'});
drawHead();
byId('search').hidden = !profile && !data.sites;
whenChanged(['filter'], drawSum);
addEventListener('keydown', event => {
  if (event.key !== '/' || event.target.matches?.('input')) return;
  event.preventDefault();
  byId('filter').focus();
});
if (data.comparison) drawComparison(data.comparison);
byId('leaks-part').hidden = !leaks?.length;
if (leaks?.length) drawBlocks('leaks', leaks);
if (profile) drawProfile();
if (timeline?.used.length) {
  drawTimeline(timeline, total.budget);
  addEventListener('resize', () => drawTimeline(timeline, total.budget));
} else {
  excuse('timeline', timeline ? 'No frame has ended yet. Each call of strata::EndFrame() adds one, as does each frame that strata-run --profile sees.'
                              : 'Frames are not recorded in the fast variant. Call strata::StartProfile() to see them.');
}
drawAllocators([...data.allocators, ...data.ended]);
if (!data.tracked) excuse('sites', 'Sites and leaks are not tracked in the fast variant. Link strata::debug to see them.');
else if (!data.complete) excuse('sites', 'Blocks are listed when a capture ends. The profiled lines show what was live at its last moment.');
else drawBlocks('sites', data.sites.filter(site => site.state === 'live'));
</script>
</html>
)page";
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
