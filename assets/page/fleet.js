// The squares, one for each image, and their legend.
import { byId, element, numberText } from './elements.js';
import { FAILED_ELSEWHERE, STATUSES, worstFirst } from './selection.js';

/** In pixels. A square and the gap after it make a cell. */
const FLEET_HEIGHT = 96;
const [SMALLEST_CELL, LARGEST_CELL] = [2, 13];

const LEGEND = { [FAILED_ELSEWHERE]: 'failed only on other findings', filtered: 'filtered out' };

const squares = new Map(worstFirst.map((image) => [image, element('i')]));

/** The squares shrink until all are in sight. */
function fitSquares() {
  const fleet = byId('fleet');
  const fitting = Math.floor(Math.sqrt((fleet.clientWidth * FLEET_HEIGHT) / squares.size));
  const cell = Math.max(SMALLEST_CELL, Math.min(LARGEST_CELL, fitting));
  const gap = Math.round(cell / 7);
  fleet.style.setProperty('--gap', `${gap}px`);
  fleet.style.setProperty('--square', `${cell - gap}px`);
}

export function buildFleet(showImage) {
  fitSquares();
  addEventListener('resize', fitSquares);
  for (const [image, square] of squares) {
    square.title = `${image.shortName}: ${image.status}`;
    square.addEventListener('click', () => square.className === 'filtered' || showImage(image));
    byId('fleet').append(square);
  }
}

export function showFleet(selected) {
  const counts = new Map(['failed', FAILED_ELSEWHERE, 'incomplete', 'passed', 'filtered'].map((kind) => [kind, 0]));
  for (const [image, square] of squares) {
    square.className = selected.get(image)?.status ?? 'filtered';
    counts.set(square.className, counts.get(square.className) + 1);
  }
  const entries = [...counts]
    .filter(([kind, count]) => count > 0 || STATUSES.includes(kind))
    .map(([kind, count]) => element('span', '', element('i', kind), `${numberText(count)} ${LEGEND[kind] ?? kind}`));
  byId('legend').replaceChildren('Each square is an image: ', ...entries);
}
