import { gzipSync } from 'node:zlib';
import { digest } from './tars.js';

const OCI = 'application/vnd.oci.image';
const json = (value) => Buffer.from(JSON.stringify(value));

export const descriptorOf = (bytes, type) => ({
  mediaType: `${OCI}.${type}`,
  digest: digest(bytes),
  size: bytes.length,
});

/** The manifest and blobs of an image made by `imageParts`. */
export function ociImage({ tars, config }, pack = gzipSync) {
  const layers = tars.map((layer) => pack(layer));
  const manifest = {
    schemaVersion: 2,
    mediaType: `${OCI}.manifest.v1+json`,
    config: descriptorOf(config, 'config.v1+json'),
    layers: layers.map((layer) => descriptorOf(layer, 'layer.v1.tar+gzip')),
  };
  return { manifest: json(manifest), blobs: [config, ...layers] };
}

/** An index of the image and of a provenance with these build arguments, as BuildKit writes it. */
export function attestedImage(parts, args) {
  const image = ociImage(parts);
  const statement = json({
    predicateType: 'https://slsa.dev/provenance/v0.2',
    predicate: { invocation: { parameters: { args } } },
  });
  const attestation = ociImage({ tars: [statement], config: json({ rootfs: {} }) }, (bytes) => bytes);
  const manifests = [
    {
      ...descriptorOf(image.manifest, 'manifest.v1+json'),
      platform: { os: 'linux', architecture: JSON.parse(parts.config).architecture },
    },
    {
      ...descriptorOf(attestation.manifest, 'manifest.v1+json'),
      platform: { os: 'unknown', architecture: 'unknown' },
      annotations: {
        'vnd.docker.reference.type': 'attestation-manifest',
        'vnd.docker.reference.digest': digest(image.manifest),
      },
    },
  ];
  return {
    index: json({ schemaVersion: 2, mediaType: `${OCI}.index.v1+json`, manifests }),
    manifests: [image.manifest, attestation.manifest],
    blobs: [...image.blobs, ...attestation.blobs],
  };
}

/** The files of an OCI layout. */
export function layoutOf(parts, args) {
  const { index, manifests, blobs } = attestedImage(parts, args || {});
  return {
    ...Object.fromEntries(
      [index, ...manifests, ...blobs].map((blob) => [`blobs/sha256/${digest(blob).slice(7)}`, blob]),
    ),
    'index.json': json({ manifests: [descriptorOf(index, 'index.v1+json')] }),
  };
}
