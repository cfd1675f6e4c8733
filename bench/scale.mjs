// Compares the time for each image in a cold fleet of 500 with that in one of 50.
import { fleet } from './fleets.mjs';
import { audit, seconds, verdict } from './measure.mjs';

export default async function scale() {
  const images = await fleet(500);
  const [small, large] = [await audit(images.slice(0, 50)), await audit(images)];
  const growth = large.seconds / 500 / (small.seconds / 50) - 1;
  const figure = `${seconds(large)} and ${large.megabytes} MB, against ${seconds(small)} for 50: ${Math.round(growth * 100)}% an image`;
  verdict('500 images, cold', figure, growth <= 0.2 && large.megabytes < 1000);
}
