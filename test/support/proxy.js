import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { folderWith } from './files.js';

/** An HTTP server on a free loopback port. */
export async function serve(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => {
    server.closeAllConnections();
    return new Promise((resolve) => server.close(resolve));
  };
  return { server, port: server.address().port, host: `127.0.0.1:${server.address().port}`, close };
}

/**
 * Stands before the engine (`{ socketPath }`) or a registry (`{ port }`), and records each call.
 * `intercept(request, response, forward)` may answer by itself; `forward(onReply)` passes the call on.
 */
export async function startProxy(target, intercept = (_request, _response, forward) => forward()) {
  const calls = [];
  const proxy = await serve((incoming, response) => {
    calls.push(`${incoming.method} ${incoming.url}`);
    const relay = (reply) => {
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.on('error', () => response.destroy()).pipe(response);
    };
    const forward = (onReply = relay) => {
      const { method, url: path, headers } = incoming;
      const outgoing = request({ host: '127.0.0.1', ...target, method, path, headers, agent: false }, onReply);
      incoming.pipe(outgoing.on('error', () => response.destroy()));
      response.on('close', () => outgoing.destroy());
    };
    // Like many a proxy, it cannot hand a connection over to another protocol.
    if (incoming.headers.upgrade) return void response.writeHead(501).end();
    intercept(incoming, response, forward, calls.length - 1);
  });
  return { ...proxy, calls };
}

export const ENGINE = { socketPath: process.env.DOCKER_HOST?.replace('unix://', '') };

/** The audit then cannot find the engine's storage, as is so for most users but root. */
export const refusingInfo = (request, response, forward) =>
  request.url.startsWith('/info') ? response.writeHead(403).end() : forward();

/** Gives `run` the variables for a proxy of the engine on a unix socket, and adds the number of exports to its result. */
export async function throughSocket(run, intercept) {
  const proxy = await startProxy(ENGINE, intercept);
  const path = join(folderWith(), 'proxy.sock');
  const server = createTcpServer((socket) => proxy.server.emit('connection', socket)).listen(path);
  await once(server, 'listening');
  try {
    const result = await run({ DOCKER_HOST: `unix://${path}` });
    return { ...result, exports: proxy.calls.filter((call) => call.includes('/images/get')).length };
  } finally {
    server.close();
    await proxy.close();
  }
}

/** An engine as it will be without `POST /session`: it takes HTTP/2 on its socket, and serves there what /grpc does today. */
export async function startGrpcEngine(...address) {
  const proxy = await startProxy(ENGINE);
  const server = createTcpServer(async (socket) => {
    await once(
      socket.on('error', () => {}),
      'readable',
    ).catch(() => {});
    const start = socket.read() ?? Buffer.alloc(0);
    socket.unshift(start);
    const link = (other) => pipeline(socket, other, socket, () => {});
    if (!start.toString().startsWith('PRI * HTTP/2')) return link(connect(proxy.port, '127.0.0.1'));
    request({ ...ENGINE, method: 'POST', path: '/grpc', headers: { Connection: 'Upgrade', Upgrade: 'h2c' } })
      .on('upgrade', (_, engine, head) => {
        engine.unshift(head);
        link(engine);
      })
      .end();
  }).listen(...address);
  await once(server, 'listening');
  const { port } = server.address();
  const close = () => {
    server.close();
    return proxy.close();
  };
  return { url: port ? `tcp://127.0.0.1:${port}` : `unix://${address[0]}`, close };
}

/** The proxy of a program that should reach only loopback. It notes any other host in `asked`, and passes nothing on. */
export async function startDeadEnd() {
  const { server, host, close } = await serve();
  const asked = [];
  server.on('connect', ({ url }, socket) => {
    asked.push(url);
    socket.destroy();
  });
  const proxy = { HTTPS_PROXY: `http://${host}`, https_proxy: '', NO_PROXY: '', npm_config_update_notifier: 'false' };
  return { asked, close, envFor: (home) => ({ ...proxy, HOME: home, DOCKER_CONFIG: home }) };
}
