// What the reader has chosen. It lives in the page's address, so that a link or Back shows the same again.
import {html} from './basics.js';

export const view = {};
const defaults = {filter: '', bands: '', measure: 'peak_bytes', from: '', to: '', zoom: '', sort: ''};
const painters = [];

// Has `paint` run now and then whenever one of these choices changes.
export function whenChanged(names, paint) {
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
export function choose(changes, gesture = null) {
  const choices = {...view, ...changes};
  const address = '#' + new URLSearchParams(Object.entries(choices).filter(([name, value]) => value !== defaults[name]));
  if (gesture !== null && gesture === lastTyped) history.replaceState(null, '', address);
  else history.pushState(null, '', address);
  lastTyped = gesture;
  show(choices);
}

export function startView(ownDefaults) {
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

export function matches(site) {
  if (!view.filter) return true;
  if (!searchable.has(site)) searchable.set(site, wordsOf(site).join('\n').toLowerCase());
  return findIn(searchable.get(site)) >= 0;
}

// The first of a site's texts in which the filter is found.
export const matchIn = site => view.filter ? wordsOf(site).find(text => findIn(text.toLowerCase()) >= 0) : undefined;

export function marked(text) {
  const at = view.filter ? findIn(text.toLowerCase()) : -1, end = at + view.filter.length;
  return at < 0 ? [text] : [text.slice(0, at), html('mark', {}, text.slice(at, end)), text.slice(end)];
}
