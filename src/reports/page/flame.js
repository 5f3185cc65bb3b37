// The flame graph. Callers stand above what they call. A function is one box wherever in it the calls were made,
// and under the last of them stands the line that allocates. It is one stop for Tab, and the arrows move within.
import {byId, count, html, lastPart, size} from './basics.js';
import {where} from './tables.js';
import {choose, matches, view, whenChanged} from './view.js';

const hue = text => [...text].reduce((hash, c) => (hash * 31 + c.charCodeAt(0)) % 3600007, 7) % 360;

// What a site weighs under the chosen measure, which is one of its members or "level:" and a level's name.
export const weightOf = site => !view.measure.startsWith('level:') ? Number(site[view.measure]) || 0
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

export function drawFlame(sites) {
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
