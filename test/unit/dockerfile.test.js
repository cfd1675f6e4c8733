import { expect, test } from 'vitest';
import { parseDockerfile, readDockerfile } from '../../src/image/build/dockerfile.js';

const DOCKERFILE = `# syntax=acme/frontend:1
ARG VERSION=1
FROM acme/unused AS unused
FROM node AS node
FROM acme/base:$VERSION-$TARGETARCH AS base-arm64
ARG TOOLS=acme/tools
ENV MODE eval
COPY --from=$TOOLS /a /a
RUN --mount=type=bind,from=acme/data,target=/d <<END
from acme import nothing
END
FROM base-$TARGETARCH AS agent
COPY --from=node /b /b
FROM acme/later
`;
const read = (options) =>
  readDockerfile(parseDockerfile({ dockerfile: Buffer.from(DOCKERFILE) }), {
    args: { VERSION: '2' },
    target: 'agent',
    platforms: { build: 'linux/amd64', target: 'linux/arm64' },
    ...options,
  });

test('a Dockerfile tells the images that each builder would pull, and its variables', () => {
  const used = ['acme/base:2-arm64', 'acme/data', 'acme/tools', 'node'];
  expect(read({ usesBuildKit: true }).images.sort()).toEqual([...used, 'acme/frontend:1'].sort());
  expect(read({ usesBuildKit: false }).images.sort()).toEqual([...used, 'acme/unused'].sort());
  expect(read().variables).toEqual(['VERSION=2', 'TOOLS=acme/tools', 'MODE=eval']);
});
