import protobuf from 'protobufjs';

// The fields that we use of BuildKit's messages:
// https://github.com/moby/buildkit/blob/master/api/services/control/control.proto
// https://github.com/moby/buildkit/blob/master/session/auth/auth.proto
// https://github.com/tonistiigi/fsutil/tree/master/types
const { root } = protobuf.parse(`
  syntax = "proto3";
  message Status { repeated Step steps = 1; repeated Output outputs = 3; }
  message Step { string digest = 1; string name = 3; bytes started = 5; }
  message Output { bytes data = 4; }
  message Packet { int32 type = 1; Stat stat = 2; uint32 id = 3; bytes data = 4; }
  message Stat { string path = 1; uint32 mode = 2; int64 size = 5; int64 modTime = 6; string linkname = 7; }
  message LoginRequest { string host = 1; }
  message Login { string username = 1; string secret = 2; }
  message Chunk { bytes data = 1; }
  message Health { int32 status = 1; }
`);

export interface Messages {
  Status: { steps: { digest: string; name: string; started: Uint8Array }[]; outputs: { data: Uint8Array }[] };
  Packet: {
    type: number;
    /** `modTime` is in nanoseconds, too large for a number. */
    stat?: { path: string; mode: number; size: number; modTime: string; linkname?: string };
    id?: number;
    data?: Uint8Array;
  };
  LoginRequest: { host: string };
  Login: { username?: string; secret?: string };
  Chunk: { data: Uint8Array };
  Health: { status: number };
}

export function encode<Name extends keyof Messages>(name: Name, message: Messages[Name]): Buffer {
  const type = root.lookupType(name);
  return Buffer.from(type.encode(type.fromObject(message)).finish());
}

export function decode<Name extends keyof Messages>(name: Name, bytes: Uint8Array): Messages[Name] {
  return root.lookupType(name).decode(bytes) as unknown as Messages[Name];
}
