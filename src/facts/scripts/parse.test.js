// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are scripts
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseScript } from './parse.js';
import { pathsUsed } from './script.js';

/** Each whole path, with what is done to it. */
async function usesIn(name, text) {
  const script = await parseScript({ name, text });
  const withAccess = (access) =>
    pathsUsed([script], access).flatMap((path) => (path.startsWith('/') ? `${access} ${path}` : []));
  return ['read', 'write', 'run', 'look'].flatMap(withAccess);
}

const comparedIn = async (name, text) =>
  (await parseScript({ name, text })).compared.map((each) => each.text).filter((each) => each !== '${}');

describe('shell', () => {
  test.each([
    ['D=/srv; sort < "$D/a" 2>&1 >> ${D}/b', ['read /srv/a', 'write /srv/b']],
    ['for n in a b; do cat /srv/$n; done', ['read /srv/a', 'read /srv/b']],
    ['cat "${TRUTH:-/srv/a}" /srv/$(date)/b', ['read /srv/a', 'read /srv/*/b']],
    ['sudo cp -r /srv/a /app/b', ['read /srv/a', 'write /app/b']],
    ['sed -i s/a/b/ /app/a; gcc -o /app/b /app/b.c', ['read /app/b.c', 'write /app/a', 'write /app/b']],
    ['timeout 5 python3 -u /app/a.py --in=/srv/a', ['read /srv/a', 'run /app/a.py']],
    ['[ -f /srv/a ] && echo /srv/b # cat /srv/c', ['look /srv/a', 'look /srv/b']],
    [`su agent -c 'sh /app/a.sh'`, ['run /app/a.sh']],
    [`cd /app && python3 - <<'END'\nopen("/srv/a", "w")\nEND\n`, ['write /srv/a', 'look /app']],
    ['cat > /app/a <<END\ncat /srv/a\nEND\n', ['write /app/a']],
    ['cat /srv/a\r\ncat /srv/b\r\n', ['read /srv/a', 'read /srv/b']],
  ])('%s', async (text, uses) => {
    expect(await usesIn('a.sh', text)).toEqual(uses);
  });

  test('compares in tests and by grep', async () => {
    const text = 'W=ring; [ "$(cat a)" = "$W" ] && [[ $N -eq 48213 ]] && grep -qx "loop line" a';
    expect(await comparedIn('a.sh', text)).toEqual(['ring', '${N}', '48213', 'loop line']);
  });
});

describe('Python', () => {
  test.each([
    ['def a():\n  (D / "a").read_text()\nD = Path("/srv")', ['read /srv/a']],
    ['p = Path("/a")\np.write_text("/b")\np = Path("/c")\np.exists()', ['write /a', 'look /c']],
    ['open("/a", mode="a"); Path("/b").open("w"); open("/c", "rb")', ['read /c', 'write /a', 'write /b']],
    ['[load("/srv/%s.csv" % n) for n in names]; load("/x/{}.json".format(n))', ['read /srv/*.csv', 'read /x/*.json']],
    ['for n in ["a", "b"]:\n  load(os.path.join("/srv", n))', ['read /srv/a', 'read /srv/b']],
    ['load(os.environ.get("TRUTH", "/srv/a"))', ['read /srv/a']],
    ['def a(n):\n  if not n:\n    n = 1\n  load(f"/srv/{n}.txt")', ['read /srv/1.txt', 'read /srv/*.txt']],
    ['shutil.copy("/a", "/b")', ['read /a', 'write /b']],
    ['run([sys.executable, "/app/a.py", "/srv/a"], cwd="/app")', ['read /srv/a', 'run /app/a.py', 'look /app']],
    ['p = "/a"\ndef b(p):\n  open(p, "w")\nf = "/b"\nwith x as f:\n  load(f)', []],
    ['"""load("/a")"""\n# load("/b")', []],
  ])('%s', async (text, uses) => {
    expect(await usesIn('a.py', text)).toEqual(uses);
  });

  test.each([
    ['WANT = {"line": "ring", "late": [4, -2.5]}\nassert got == WANT', ['ring', '4', '-2.5']],
    ['assert abs(\n  got["mean"] - 41.7512\n) < tolerance', ['41.7512']],
    ['self.assertEqual(got, pytest.approx(48_213))', ['48213']],
    ['assert "ring" not in got, "loop"', []],
  ])('%s compares with %j', async (text, values) => {
    expect(await comparedIn('a.py', text)).toEqual(values);
  });
});

test('in another language, strings stand for paths and values', async () => {
  const text = "const got = read('/srv/a'); // read('/srv/b')\nexpect(got).toBe('ring');";
  expect([await usesIn('a.js', text), await comparedIn('a.js', text)]).toEqual([['read /srv/a'], ['ring']]);
});

test.each([
  ['a.py', `a = "/x"\n${'a = a + a\n'.repeat(80)}b = ${'"a" + '.repeat(20_000)}"a"\nload("/srv/a")`],
  ['a.py', `n = [${Array.from({ length: 900 }, (_, at) => `"${at}x"`)}]\nb = f"${'{n}'.repeat(9)}"\nload("/srv/a")`],
  ['a.sh', `a=/x\n${'a=$a$a\n'.repeat(80)}cat /srv/a`],
])('values that grow without end do not hide the rest of %s', async (name, text) => {
  expect(await usesIn(name, text)).toEqual(['read /srv/a']);
});

test('no text makes a parser throw', async () => {
  const tokens = [
    '(',
    ')',
    '"',
    "'",
    '$',
    '{',
    '}',
    '<<E',
    '\nE\n',
    'x',
    ' ',
    '=',
    '/a',
    '\n',
    '[',
    ']',
    'open',
    'run',
    'import ',
    'for ',
    ' in ',
    '.',
    ',',
    ':',
    '>',
    'sh -c ',
  ];
  const texts = fc.array(fc.constantFrom(...tokens), { maxLength: 40, size: 'max' }).map((all) => all.join(''));
  await fc.assert(
    fc.asyncProperty(fc.constantFrom('a.py', 'a.sh'), texts, async (name, text) => {
      expect((await parseScript({ name, text })).uses.every((use) => typeof use.text === 'string')).toBe(true);
    }),
    { seed: 26, numRuns: 400 },
  );
});
