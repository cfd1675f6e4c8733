// Code that is run from src/ treats every image as a large one, whose nodes are made anew for each walk.
// The built command, which the engine tests run, holds the nodes of their small images.
import { HELD } from '../../src/facts/view/sections.js';

HELD.nodes = 0;
