// The tables of advice, lines, leaks and a comparison.
import {byId, count, describeRun, excuse, groupBy, html, signedSize, size} from './basics.js';
import {weightOf} from './flame.js';
import {lineColumn, numbers, rowsOf, table, where, words} from './tables.js';
import {choose, marked, matches, whenChanged} from './view.js';

const tallies = [numbers('Live', 'live_bytes', size), numbers('At the peak', 'peak_bytes', size),
                 numbers('All allocated', 'total_bytes', size), numbers('Blocks', 'total_blocks', count)];

// The sites of one line share their advice.
export function drawAdvice(profile) {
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

export function drawLines(profile) {
  const levels = profile.levels.length ? [numbers("At its level's peak", 'level_peak_bytes', size)] : [];
  const show = table(byId('lines'), [lineColumn('weight'), words('Tag', 'tag'), words('Allocator', 'allocator'), ...tallies, ...levels], 'No line matches.', 20);
  whenChanged(['filter', 'measure'], () => show(rowsOf(profile.sites.filter(matches).map(site => ({...site, weight: weightOf(site)})), where,
                                                       ['weight', 'total_bytes', 'live_bytes', 'peak_bytes', 'total_blocks', 'level_peak_bytes'])));
  if (profile.tags.length) table(byId('tags'), [words('Tag', 'name'), ...tallies], '', 20)(profile.tags);
  else excuse('tags', 'There are none. A strata::ProfileTag labels what its thread allocates.');
}

// Lost blocks come first, and each line that only they hold stands under them.
export function drawBlocks(id, sites) {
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

export function drawComparison(comparison) {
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
