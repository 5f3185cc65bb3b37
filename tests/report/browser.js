// Runs after the script of a page that `play` or strata-report has written, and leaves the verdict in its title.
(async () => {
  const faults = [];
  const expect = (what, found, wanted) => {
    if (JSON.stringify(found) !== JSON.stringify(wanted)) faults.push(`${what}: ${JSON.stringify(found)}`);
  };
  const all = selector => [...document.querySelectorAll(selector)];
  const texts = selector => all(selector).map(node => node.textContent.trim());
  const column = (id, index) => all(`#${id} tbody tr`).map(row => row.cells[index].textContent.trim());
  const click = (id, text) => all(`#${id} button`).find(button => button.textContent === text).click();
  const set = (name, value) => {
    const [control] = all(`[name=${name}]`);
    control.value = value;
    control.dispatchEvent(new Event(control.type === 'select-one' ? 'change' : 'input'));
  };
  const back = () => new Promise(done => {
    addEventListener('popstate', done, {once: true});
    history.back();
  });
  const report = JSON.parse(all('#data')[0].textContent);
  const name = '\x3c/script><img src=x onerror=document.title=\'run\'>\x3c!--\x3cscript> "é森" &amp; \ufffd';
  const boxes = () => all('#flame button');

  function checkAllocators() {
    const names = () => texts('#allocators bdi');
    expect('names', [names().includes(name), names().includes('small')], [true, true]);
    click('allocators', 'Used');
    expect('most used', names().slice(0, 2), [name, 'small']);
    click('allocators', 'Peak against budget');
    expect('nearest its budget', names()[0], 'small');
    const [map] = all('#allocators canvas');
    expect('map is drawn', map.getContext('2d').getImageData(0, 0, map.width, map.height).data.some(value => value !== 0), true);
  }

  function checkLeaks() {
    expect('level', texts('#timeline .level text'), [name.slice(0, 63)]);
    expect('curves', all('#timeline path').map(path => path.getBBox().height > 50), [true, true]);
    expect('leaks are on the first screen', all('#leaks')[0].getBoundingClientRect().top < 500, true);
    expect('first rows', column('leaks', 0).length, 20);
    expect('states', [...new Set(column('leaks', 0))].every(state => /^(lost|reachable)$/.test(state)), true);
    click('leaks', 'Bytes');
    expect('largest', column('leaks', 5).slice(0, 2), ['2.9 KiB', '2.9 KiB']);
    click('leaks', 'Bytes');
    expect('smallest', column('leaks', 5).slice(0, 3), ['10 B', '20 B', '30 B']);
    click('leaks', 'Line');
    expect('by line', column('leaks', 1).filter(line => line.startsWith('a.cpp')).slice(8, 11), ['a.cpp:9', 'a.cpp:10', 'a.cpp:11']);
    click('leaks', 'Show more');
    expect('more rows', column('leaks', 0).length, 40);
    set('filter', 'A.cpp:30');
    expect('filtered', column('leaks', 1), ['a.cpp:30']);
  }

  async function checkProfile() {
    const widest = () => boxes().findLast(box => box.style.width.startsWith('95'))?.textContent;
    expect('sites', report.profile.sites.length, 5001);
    expect('advice by what it saves', column('advice', 0), ['frame', 'growing']);
    expect('tags', [column('tags', 0).slice(0, 2), column('tags', 2)[0]], [[name, 'temporary'], '244.1 KiB']);
    expect('at the peak', [boxes()[0].textContent, boxes().length < 1000], ['all (585.9 KiB)', true]);
    set('measure', 'total_bytes');
    expect('all allocated', [boxes()[0].textContent, widest()?.endsWith('(9.5 MiB)')], ['all (10 MiB)', true]);
    const wander = boxes().find(box => box.title.includes('Wander'));
    wander.focus();
    wander.click();
    expect('zoomed, with the focus', [widest(), document.activeElement.title.includes('Wander')], [undefined, true]);
    expect('one stop for Tab', boxes().filter(box => box.tabIndex === 0).length, 1);
    await back();
    await back();
    expect('after Back', [all('[name=measure]')[0].value, boxes()[0].textContent], ['peak_bytes', 'all (585.9 KiB)']);
    all('[name=bands][value=tag]')[0].click();
    expect('by tag', texts('#stacked bdi').includes('17 more'), true);
    set('filter', 'Temporary');
    expect('the filter sums, marks and reaches the graph', [/9.5 MiB allocated/.test(texts('#matched')), texts('#lines mark'), boxes()[0].textContent],
           [true, ['temporary'], 'all (97.7 KiB)']);
    expect('address', location.hash, '#filter=Temporary&bands=tag');
    set('filter', '');
    click('advice', 'Show its stacks');
    expect('advice leads to its line', [column('lines', 1), all('#lines details')[0].open], [['temporary'], true]);
    set('filter', '');
    const [chart] = all('#stacked svg'), box = chart.getBoundingClientRect();
    chart.dispatchEvent(new PointerEvent('pointerdown', {clientX: box.left + box.width / 2}));
    dispatchEvent(new PointerEvent('pointermove', {clientX: box.right}));
    dispatchEvent(new PointerEvent('pointerup'));
    expect('dragged', [column('grew', 0).length, /Wander/.test(column('grew', 0)), /^\+2[4-7]\d(\.\d)? KiB/.test(column('grew', 1))], [1, true, true]);
  }

  function checkComparison() {
    expect('peaks', [column('peaks', 0), column('peaks', 4)[1]], [['the whole program', 'level "cave"', 'level "city"'], 'grew']);
    expect('the line that grew', /LoadTextures/.test(column('changes', 0)[0]), true);
    set('measure', 'level:cave');
    expect("a level's own peak", /^all \(1[56]/.test(boxes()[0].textContent), true);
  }

  expect('elements', [all('img').length, all('script').length], [0, 3]);
  expect('the run is named', /UTC/.test(texts('#run')), true);
  expect('it fits a narrow window', document.documentElement.scrollWidth <= innerWidth, true);
  expect('the filter is the first stop for Tab', all('input, button, select, summary')[0].id, 'filter');
  expect('profile is shown', all('.profile')[0].hidden, !report.profile);
  if (report.comparison) checkComparison();
  else if (report.profile) await checkProfile();
  else checkAllocators();
  if (!report.profile && report.tracked) checkLeaks();
  if (!report.tracked) expect('untracked', /not tracked/.test(texts('#sites')), true);
  document.title = faults.length ? faults.join('; ') : 'passed';
})();
