// Reads and writes with node-opcua, which owes nothing to asyncua. It takes a list of visits as
// JSON, and prints what each one found.
const ua = require("node-opcua-client");
const { OPCUACertificateManager } = require("node-opcua-certificate-manager");

async function look(session, identifier, namespace) {
  const nodeId = `ns=${namespace};s=${identifier}`;
  const data = await session.read({ nodeId, attributeId: ua.AttributeIds.Value });
  const found = { value: data.value.value, status: data.statusCode.name, time: data.sourceTimestamp };
  const [target] = (await session.translateBrowsePath(ua.makeBrowsePath(nodeId, ".EngineeringUnits"))).targets ?? [];
  if (target) {
    const unit = (await session.read({ nodeId: target.targetId, attributeId: ua.AttributeIds.Value })).value.value;
    found.unit = [unit.displayName.text, unit.unitId];
  }
  const value = { value: { dataType: ua.DataType.Double, value: 7 } };
  found.write = await session.write({ nodeId, attributeId: ua.AttributeIds.Value, value })
    .then((code) => code.name, (error) => error.message);
  return found;
}

async function visit({ url, folder, policy = "None", login, read }) {
  const client = ua.OPCUAClient.create({
    securityPolicy: ua.SecurityPolicy[policy],
    securityMode: ua.MessageSecurityMode[policy === "None" ? "None" : "SignAndEncrypt"],
    clientCertificateManager: new OPCUACertificateManager({ rootFolder: folder, automaticallyAcceptUnknownCertificate: true }),
    connectionStrategy: { maxRetry: 0 },
    endpointMustExist: false,
  });
  try {
    await client.connect(url);
    const session = await client.createSession(login && { type: ua.UserTokenType.UserName, userName: login[0], password: login[1] });
    const namespace = (await session.readNamespaceArray()).indexOf("urn:specvigil");
    const found = {};
    for (const identifier of read) found[identifier] = await look(session, identifier, namespace);
    await session.close();
    return found;
  } catch (error) {
    return { refused: error.message };
  } finally {
    await client.disconnect();
  }
}

(async () => {
  const found = [];
  for (const each of JSON.parse(process.argv[2])) found.push(await visit(each));
  process.stdout.write(`\n${JSON.stringify(found)}\n`, () => process.exit(0));
})();
