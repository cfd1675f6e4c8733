import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { transformSync } from 'esbuild';
import { expect, test } from 'vitest';

/** Flags last for a whole process, so each case gets its own. It tells what each step changed. */
function effectsAfter(start) {
  const { code } = transformSync(readFileSync(new URL('garbage.ts', import.meta.url)), { loader: 'ts' });
  const script = `${code}
    const { cachedDataVersionTag: flags } = await import('node:v8');
    ${start}
    const usual = flags();
    const during = await withRoomForBuffers(async () => flags());
    await withRoomForBuffers(() => Promise.reject(new Error('cut off'))).catch(() => {});
    const afterStreams = flags();
    capHeapGrowth();
    const capped = flags();
    const reference = new WeakRef({});
    await new Promise(setImmediate);
    await collectGarbage();
    console.log(JSON.stringify({
      whileStreaming: during !== usual,
      afterStreams: afterStreams !== usual,
      afterCap: capped !== usual,
      capIsLifted: (await withRoomForBuffers(async () => flags())) !== capped,
      collected: reference.deref() === undefined,
    }));`;
  const effects = JSON.parse(execFileSync(process.execPath, ['--input-type=module'], { input: script }));
  return Object.keys(effects).filter((name) => effects[name]);
}

test('the library changes no flag of V8 and forces no collection', () => {
  expect(effectsAfter('')).toEqual([]);
});

test('the command gives a stream room while it runs, keeps a cap, and collects', () => {
  expect(effectsAfter('takeChargeOfV8();')).toEqual(['whileStreaming', 'afterCap', 'collected']);
});
