// Runs after the script of the page that `play awkward` or `play profiled` writes, and leaves the verdict in its title.
{
  const faults = [];
  const expect = (what, found, wanted) => {
    if (JSON.stringify(found) !== JSON.stringify(wanted)) faults.push(`${what}: ${JSON.stringify(found)}`);
  };
  const all = selector => [...document.querySelectorAll(selector)];
  const column = (id, index) => all(`#${id} tbody tr`).map(row => row.cells[index].textContent);
  const click = (id, text) => all(`#${id} button`).find(button => button.textContent === text).click();
  const name = `<\/script><img src=x onerror=document.title='run'><\!--<script> "é森" &amp; \ufffd`;
  const names = () => all('#allocators bdi').map(node => node.textContent);

  expect('elements', [all('img').length, all('script').length], [0, 3]);
  expect('profile is shown', all('.profile')[0].hidden, !data.profile);
  if (!data.profile) {
    expect('names', [names().includes(name), names().includes('small')], [true, true]);
    click('allocators', 'Used');
    expect('most used', names().slice(0, 2), [name, 'small']);
    click('allocators', 'Peak against budget');
    expect('nearest its budget', names()[0], 'small');
    const map = all('#allocators canvas')[0];
    const pixels = map.getContext('2d').getImageData(0, 0, map.width, map.height).data;
    expect('map is drawn', pixels.some(value => value !== 0), true);
  }

  if (data.profile) {
    const choose = (group, value) => document.querySelector(`[name=${group}][value=${value}]`).click();
    const boxes = () => all('#flame button');
    const widest = () => boxes().findLast(box => box.style.width.startsWith('95'))?.textContent;
    expect('sites', data.profile.sites.length, 5001);
    expect('advice', column('advice', 0), ['frame', 'growing']);
    expect('tags', [column('tags', 0).slice(0, 2), column('tags', 2)[0]], [[name, 'temporary'], '244.1 KiB']);
    expect('at the peak', boxes()[0].textContent, 'all (585.9 KiB)');
    expect('few boxes', boxes().length < 1000, true);
    choose('flame', 'live_bytes');
    expect('live', boxes()[0].textContent, 'all (488.3 KiB)');
    choose('flame', 'total_bytes');
    expect('all allocated', [boxes()[0].textContent, widest()?.endsWith('(9.5 MiB)')], ['all (10 MiB)', true]);
    boxes().find(box => box.title.includes('Wander')).click();
    expect('zoomed', [widest(), boxes().filter(box => box.textContent.includes('Wander')).length > 10], [undefined, true]);
    expect('by allocator', all('#stacked bdi').map(node => node.textContent), [name]);
    choose('stacked', 'tag');
    expect('by tag', all('#stacked bdi').map(node => node.textContent).slice(-2), ['17 more', 'no tag']);
    expect('bands', all('#stacked path').at(-1).getBBox().height > 50, true);
    expect('frames', all('#timeline path').length, 2);
    const filter = document.getElementById('lines-filter');
    filter.value = 'Temporary';
    filter.dispatchEvent(new Event('input'));
    expect('filtered', column('lines', 7), ['frame']);
  } else if (data.tracked) {
    expect('level', all('#timeline .level text').map(node => node.textContent), [name.slice(0, 63)]);
    expect('curves', all('#timeline path').map(path => path.getBBox().height > 50), [true, true]);
    expect('first rows', column('sites', 0).length, 200);
    click('sites', 'Bytes');
    expect('largest', column('sites', 5).slice(0, 2), ['5 MiB', '2.9 KiB']);
    expect('file', column('sites', 1)[0], name + ':1');
    click('sites', 'Bytes');
    expect('smallest', column('sites', 5).slice(0, 11),
           [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11].map(n => `${n}0 B`));
    click('sites', 'Show more');
    expect('all rows', column('sites', 0).length, 301);
    document.getElementById('only-leaks').click();
    click('sites', 'Site');
    expect('by line', column('sites', 1).slice(8, 11), ['a.cpp:9', 'a.cpp:10', 'a.cpp:11']);
    expect('leaks only', column('sites', 0).filter(state => !state.startsWith('leaked')), []);
    expect('sorted column', all('#sites [aria-sort=ascending]').map(node => node.textContent), ['Site']);
    const filter = document.getElementById('filter');
    filter.value = 'A.cpp:30';
    filter.dispatchEvent(new Event('input'));
    expect('filtered', column('sites', 1), ['a.cpp:30', 'a.cpp:300']);
  } else {
    expect('untracked', document.getElementById('sites').innerText.includes('not tracked'), true);
  }
  document.title = faults.length ? faults.join('; ') : 'passed';
}
