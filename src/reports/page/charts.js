// The frame of a chart of bytes over the run, and the chart of usage and levels.
import {byId, count, html, size, svg} from './basics.js';

// A run is measured in frames or, where it has none, in milliseconds.
export const moment = (at, byFrames) => byFrames ? `frame ${count(at)}` : `${at / 1000} s`;

// An empty chart as wide as `place`, and where each moment and size lies in it.
export function axes(place, length, byFrames, highest, label) {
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

export function drawTimeline(line, budget) {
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
  for (const at of edges) chart.append(svg('line', {class: 'edge', x1: at, x2: at, y1: top, y2: bottom}));
  chart.setAttribute('viewBox', `0 0 ${width} ${bottom + 22 + lanes.length * kLane}`);
  byId('timeline').replaceChildren(chart);
  if (line.levels_dropped) byId('timeline').append(html('p', {}, `${count(line.levels_dropped)} more levels are not marked.`));
}
