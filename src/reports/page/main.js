// The head of the page, and which of its parts a report has.
import {drawAllocators} from './allocators.js';
import {byId, count, data, describeRun, excuse, html, lastPart, size, sum} from './basics.js';
import {drawTimeline} from './charts.js';
import {drawAdvice, drawBlocks, drawComparison, drawLines} from './findings.js';
import {drawFlame} from './flame.js';
import {drawGrowth} from './growth.js';
import {matches, startView, view, whenChanged} from './view.js';

const {profile, timeline, total} = data;
const leaks = data.sites?.filter(site => site.state !== 'live');

function drawHead() {
  const tile = (label, value, bad) => html('div', bad ? {class: 'bad'} : {}, html('b', {}, value), label);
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
