// What an image's row shows once it is open.
import { allowEntries, badgesOf, detailsOf, titleOf } from './details.js';
import { badge, block, code, element, labelled } from './elements.js';
import { paged } from './paging.js';

function factList({ ids, facts }) {
  const pair = (label, ...value) => [element('dt', '', label), element('dd', '', value)];
  return element(
    'dl',
    '',
    ids.map(({ label, id, name }) => pair(label, code(id), name && element('div', 'quiet', code(name)))),
    facts.map(([label, text]) => pair(label, text)),
  );
}

function repairList({ lines, diff }) {
  return [
    lines.map(([label, text]) => labelled(label, text)),
    diff && [labelled('To keep it out of the next build'), block(diff)],
  ];
}

/** `items` are those of the image that pass the filters. */
export function imageBody(image, items) {
  const card = (item) =>
    element(
      'div',
      'finding',
      element('div', 'heading', badgesOf(item), titleOf(item)),
      detailsOf(item),
      allowEntries([item], [image]),
    );
  const cards = (name, own) => paged(`${name} of ${image.key}`, own, card);
  const place = (name, title, own, step = '') => {
    const heading = element('div', 'step', badge('quiet', title), code(step));
    heading.title = step;
    return element('div', 'layer', heading, cards(name, own));
  };
  const [gaps, allowed] = ['gap', 'allowed'].map((severity) => items.filter((item) => item.severity === severity));
  const findings = items.filter(({ severity }) => severity !== 'gap' && severity !== 'allowed');

  const serviceLayers = (service) => {
    const own = findings.filter((item) => item.service === service);
    const steps = image.services.find(({ name }) => name === service)?.steps ?? [];
    const inLayer = (index) => own.filter(({ layer }) => layer === index);
    const outside = own.filter(({ layer }) => steps[layer] === undefined);
    return [
      service && element('h3', '', 'Service ', code(service)),
      steps.map((step, index) => place(`layer ${index} of ${service}`, `Layer ${index}`, inLayer(index), step)),
      outside.length > 0 && place(`rest of ${service}`, 'Container, config and history', outside),
    ];
  };
  const services = new Set([undefined, ...findings.map(({ service }) => service)]);
  const hidden = image.items.length - items.length;
  return [
    factList(image),
    image.repair && repairList(image.repair),
    hidden > 0 && element('p', 'quiet', `The filters hide ${hidden} more.`),
    cards('gaps', gaps),
    [...services].map(serviceLayers),
    allowed.length > 0 && place('allowed', 'Allowed', allowed),
    image.activity.length > 0 && [labelled('What ran, and what it touched'), block(image.activity)],
  ];
}
