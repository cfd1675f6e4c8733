// With LARGE_VIEWS=1, code that is run from src/ treats every image as a large one, whose nodes are made anew for each walk.
import { HELD } from '../../src/facts/view/sections.js';

if (process.env.LARGE_VIEWS) HELD.nodes = 0;
