import { expect, test } from 'vitest';
import { mergeLayers } from '../../src/facts/view/layers.js';
import { View } from '../../src/facts/view/view.js';
import { touches } from '../../src/run/touches.js';
import { scanned } from '../support/in-memory.js';
import { archiveParts } from '../support/tars.js';

const { tars } = await archiveParts({ layers: [{ 'opt/notes': 'x', 'opt/copy/a.py': 'x', 'hidden/a': 'x' }] });
const view = new View(mergeLayers([(await scanned(tars.at(-1))).entries]), 'root');
const FOUND = [
  { check: 'answer-content', severity: 'error', exposure: 'readable', path: '/opt/notes' },
  { check: 'package-copy', severity: 'error', exposure: 'readable', path: '/opt/copy' },
];

test.each([
  [{ kind: 'read', path: '/opt/notes' }, ['error /opt/notes']],
  [{ kind: 'read', path: '/opt/notes', error: 'EACCES' }, ['warning /opt/notes']],
  [{ kind: 'write', path: '/opt/notes' }, ['warning /opt/notes']],
  [{ kind: 'write', path: '/opt', isMoved: true }, ['error /opt/copy', 'error /opt/notes']],
  [{ kind: 'read', path: '/opt' }, []],
  [{ kind: 'read', path: '/opt/copy' }, ['note /opt/copy']],
  [{ kind: 'read', path: '/opt/copy/a.py' }, ['error /opt/copy']],
  [{ kind: 'read', path: '/hidden', error: 'EACCES' }, ['note /hidden']],
  [{ kind: 'read', path: '/hidden/a', error: 'EACCES' }, ['error /hidden/a']],
])('%j is %j', (event, expected) => {
  const scene = { view, task: { forbid: ['/hidden'], protect: [] }, runtime: { trace: [event] } };
  expect(
    touches(scene, FOUND)
      .map(({ severity, path }) => `${severity} ${path}`)
      .sort(),
  ).toEqual(expected);
});
