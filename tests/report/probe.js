// Runs after the report's own script, and leaves its findings in the title.
{
  const all = selector => [...document.querySelectorAll(selector)];
  const position = () => document.querySelector('#results .position').textContent;
  const findings = {
    'sections': all('section').map(each => each.id).join(' '),
    'foreign elements': all('img, b').length,
    'requests': performance.getEntriesByType('resource').length,
    'maps': all('#failures canvas').filter(map =>
      map.getContext('2d').getImageData(0, 0, map.width, map.height).data.findIndex(byte => byte > 0) === 4).length,
    'first cells': position(),
    'hostile names': all('#results td').filter(cell => cell.textContent === '<' + '/script><img src=x><' + '!--').length,
    'is light': all('*').length < 10000,
  };

  const filter = document.querySelector('#results input');
  filter.value = 'N2';
  filter.dispatchEvent(new Event('input'));
  findings.filtered = position();

  const column = all('#results th').findIndex(heading => heading.textContent === 'time');
  all('#results th button')[column].click();
  const times = all('#results tbody tr').map(row => row.cells[column].textContent).filter(Boolean)
      .map(text => parseFloat(text) * {ns: 1, 'µs': 1e3, ms: 1e6}[text.split(' ')[1]]);
  findings.ascending = times.length > 1 && times.every((time, i) => i === 0 || time >= times[i - 1]);

  document.querySelector('#results tbody tr').click();
  findings.opened = all('#results .histogram').length === 1;
  document.title = Object.entries(findings).map(([name, value]) => `${name}: ${value};`).join(' ');
}
