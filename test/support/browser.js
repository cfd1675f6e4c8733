import { chromium } from 'playwright-core';
import { findBrowser } from '../../scripts/lib/host-tools.mjs';

const OFFLINE = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export const launchBrowser = () =>
  chromium.launch({ executablePath: findBrowser(), chromiumSandbox: process.getuid() !== 0, args: OFFLINE });
