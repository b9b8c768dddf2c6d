// A private npm registry on loopback. It serves one package, and only to requests with the token.
// Usage: node registry.js TARBALL TOKEN. It prints its port.
const { readFileSync } = require('node:fs');
const { createServer } = require('node:http');

const [tarball, token] = process.argv.slice(2);
const server = createServer((request, response) => {
  if (request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
  if (request.url.endsWith('.tgz')) return response.end(readFileSync(tarball));
  const dist = { tarball: `http://${request.headers.host}/widget.tgz` };
  const version = { name: '@acme/widget', version: '1.0.0', dist };
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ name: version.name, 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } }));
});
server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)));
