import { expect, test } from 'vitest';
import { folderWith } from '../../../test/support/files.js';
import { readContext } from './context.js';

const NAMES = ['c++/a', 'go.sh', 'src/a.py', 'src/go.sh'];

async function sent(patterns) {
  const context = folderWith({ ...Object.fromEntries(NAMES.map((name) => [name, 'x'])), '.dockerignore': patterns });
  const { entries } = await readContext({ root: context, context, dockerfile: { text: '' } });
  return entries.flatMap(({ name, size }) => (NAMES.includes(name) ? `${name}${size ? '' : ' (empty)'}` : []));
}

test.each([
  ['**.sh', ['c++/a', 'src/a.py']],
  ['src/**.sh', NAMES],
  ['*.sh', ['c++/a', 'src/a.py', 'src/go.sh']],
  ['*\n!**.sh', ['go.sh', 'src/go.sh']],
  ['c++\ns**', ['go.sh']],
  ['c+', NAMES],
  ['**/*.py\n!src', ['c++/a', 'go.sh', 'src/go.sh']],
  ['**/*.py\n!src/*', NAMES],
  ['*\n!src/a.py\nsrc', ['src/a.py (empty)']],
  ['\ufeff/src/ \r\n#go.sh\r\n', ['c++/a', 'go.sh']],
])('a .dockerignore of %j leaves %j', async (patterns, names) => {
  expect(await sent(patterns)).toEqual(names);
});

test.each(['[a', '[a-]', '!', 'a\\', '[z-a]'])('the pattern %s is refused, as by Docker', async (pattern) => {
  await expect(sent(`go.sh\n${pattern}`)).rejects.toThrow('line 2 of its .dockerignore is no valid pattern');
});
