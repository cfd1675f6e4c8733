import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';
import { pipeline } from 'node:stream';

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
    const join = (other) => pipeline(socket, other, socket, () => {});
    if (!start.toString().startsWith('PRI * HTTP/2')) return join(connect(proxy.port, '127.0.0.1'));
    request({ ...ENGINE, method: 'POST', path: '/grpc', headers: { Connection: 'Upgrade', Upgrade: 'h2c' } })
      .on('upgrade', (_, engine, head) => {
        engine.unshift(head);
        join(engine);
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
