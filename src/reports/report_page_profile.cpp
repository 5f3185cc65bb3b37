// The script that draws a profile in the report's page. It puts data into the page only as text nodes and
// numbers.
#include "report_file.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

void WriteProfileScript(FileWriter& file) noexcept {
  file << R"html(
const hue = text => [...text].reduce((hash, c) => (hash * 31 + c.charCodeAt(0)) % 3600007, 7) % 360;
const figures = [numbers('Live', 'live_bytes', size), numbers('At the peak', 'peak_bytes', size),
                 numbers('All allocated', 'total_bytes', size), numbers('Blocks', 'total_blocks', count)];

// The sites of one line share their advice.
function drawAdvice(profile) {
  const weights = new Map();
  for (const site of profile.sites.filter(each => each.advice)) {
    const entry = weights.get(site.advice.text) ?? {...site.advice, bytes: 0};
    entry.bytes += site.total_bytes;
    weights.set(entry.text, entry);
  }
  const rows = [...weights.values()].sort((a, b) => b.bytes - a.bytes);
  if (!rows.length) {
    return excuse('advice', profile.frames ? 'There is none: no line clearly wants another allocator.'
                                           : 'No frames were seen, so there is no advice on lifetimes.');
  }
  table(byId('advice'), [
    {title: 'Kind', key: row => row.kind, show: row => html('b', {class: 'gauge'}, row.kind)},
    {title: 'What was seen, and what to change', key: row => row.text}, numbers('Allocated', 'bytes', size)], '', 8)(rows);
}

// Callers stand above what they call. A function is one box wherever in it the calls were made, and under the
// last of them stands the line that allocates.
function drawFlame(sites) {
  const kRow = 18, kLeastShare = 0.002;
  const functionIn = frame => /^.*?(?::\d+|\+0x[0-9a-f]+): (.*)$/s.exec(frame)?.[1] ?? lastPart(frame);
  const paths = sites.map(site => [...site.stack.map(functionIn).reverse(), lastPart(where(site))]
                                      .filter((name, i, all) => i + 1 < all.length || name !== all[i - 1]));
  let zoom = [];
  function draw() {
    const field = document.querySelector('[name=flame]:checked').value;
    const root = {name: 'all', bytes: 0, children: new Map(), path: []};
    sites.forEach((site, i) => {
      if (!site[field]) return;
      let node = root;
      root.bytes += site[field];
      paths[i].forEach((name, depth) => {
        if (!node.children.has(name))
          node.children.set(name, {name, bytes: 0, children: new Map(), site: i, depth: depth + 1});
        (node = node.children.get(name)).bytes += site[field];
      });
    });
    const chain = [root];
    for (const name of zoom) {
      if (!chain.at(-1).children.has(name)) break;
      chain.push(chain.at(-1).children.get(name));
    }
    const whole = chain.at(-1).bytes, boxes = [];
    let rows = 0;
    function place(node, row, left, share) {
      const box = html('button', {
        title: `${node.name}\n${size(node.bytes)}, ${(100 * node.bytes / root.bytes).toFixed(1)}% of all`,
        style: `top: ${row * kRow}px; left: ${100 * left}%; width: ${100 * share}%; --hue: ${hue(node.name)}`},
        share > 0.02 ? `${node.name} (${size(node.bytes)})` : '');
      box.onclick = () => { zoom = node === root ? [] : paths[node.site].slice(0, node.depth); draw(); };
      boxes.push(box);
      rows = Math.max(rows, row + 1);
      if (row + 1 < chain.length) return place(chain[row + 1], row + 1, 0, 1);
      let small = 0;
      for (const child of [...node.children.values()].sort((a, b) => b.bytes - a.bytes)) {
        if (child.bytes / whole < kLeastShare) { ++small; continue; }
        place(child, row + 1, left, child.bytes / whole);
        left += child.bytes / whole;
      }
      if (small) box.title += `\n${count(small)} small parts are not drawn. Click to zoom in.`;
    }
    if (whole) place(root, 0, 0, 1);
    byId('flame').replaceChildren(...(whole ? boxes : [html('p', {}, 'Nothing.')]));
    byId('flame').style.height = `${Math.max(rows, 2) * kRow}px`;
  }
  for (const choice of document.getElementsByName('flame')) choice.onchange = draw;
  draw();
}

function drawStacked(profile) {
  const kMostBands = 9, kColours = [212, 28, 140, 350, 270, 52, 180, 315, 90];
  const add = groups => profile.allocators[0].live.map((_, i) => groups.reduce((n, each) => n + each.live[i], 0));
  function draw() {
    const byTag = document.querySelector('[name=stacked]:checked').value === 'tag';
    const groups = (byTag ? profile.tags : profile.allocators).map(group => ({...group, most: Math.max(...group.live)}))
                       .filter(group => group.most).sort((a, b) => b.most - a.most);
    const bands = groups.slice(0, kMostBands).map((group, i) => ({...group, colour: `hsl(${kColours[i]} 60% 55%)`}));
    const totals = add(profile.allocators), tagged = add(groups);
    if (groups.length > kMostBands)
      bands.push({name: `${groups.length - kMostBands} more`, live: add(groups.slice(kMostBands)), colour: 'var(--dim)'});
    if (byTag) bands.push({name: 'no tag', live: totals.map((n, i) => Math.max(n - tagged[i], 0)), colour: 'var(--rule)'});
    const {chart, x, y, bottom} = axes(totals.length * profile.frames_per_point, Math.max(1024, ...totals),
                                       'Live bytes at the end of each frame');
    const below = totals.map(() => 0), edge = i => x(i * profile.frames_per_point);
    const paths = bands.map(band => {
      const steps = band.live.map((bytes, i) => `V${y(below[i] += bytes)}H${edge(i + 1)}`).join('');
      return svg('path', {fill: band.colour, d: `M${x(0)} ${bottom}${steps}V${bottom}Z`}, svg('title', {}, band.name));
    });
    chart.append(...paths.reverse());
    byId('stacked').replaceChildren(chart, html('p', {class: 'legend'}, ...bands.map(
        band => html('span', {}, html('i', {style: `background: ${band.colour}`}), html('bdi', {}, band.name)))));
  }
  for (const choice of document.getElementsByName('stacked')) choice.onchange = draw;
  draw();
}

function drawProfile(profile) {
  for (const part of document.getElementsByClassName('profile')) part.hidden = false;
  byId('basis').append(
      (profile.sample_bytes ? `Estimated from ${count(sum(profile.sites, 'samples'))} samples, one for about ` +
                              `${size(profile.sample_bytes)}` : 'Every block was counted') +
      `, over ${count(profile.frames)} frames.` +
      (profile.dropped_samples ? ` There was no memory for ${count(profile.dropped_samples)} more.` : ''));
  drawAdvice(profile);
  drawFlame(profile.sites);
  if (profile.allocators[0]?.live.length) drawStacked(profile);
  else excuse('stacked', 'Nothing was allocated in a frame that has ended.');
  if (profile.tags.length) table(byId('tags'), [{title: 'Tag', key: tag => tag.name}, ...figures], '', 20)(profile.tags);
  else excuse('tags', 'There are none. A strata::ProfileTag labels what its thread allocates.');
  const show = table(byId('lines'), [
    siteColumn(profile.sites), {title: 'Tag', key: site => site.tag}, {title: 'Allocator', key: site => site.allocator},
    ...figures, {title: 'Advice', key: site => site.advice?.kind ?? ''}], 'No site matches.', 20);
  const update = () => {
    const wanted = byId('lines-filter').value.toLowerCase();
    show(profile.sites.filter(
        site => [where(site), site.tag, site.allocator, ...site.stack].join('\n').toLowerCase().includes(wanted)));
  };
  byId('lines-filter').oninput = update;
  update();
}
)html";
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
