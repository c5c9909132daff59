// Takes a function through its whole life with the Node SDK's Eventing manager, globally and in a scope.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import couchbase from "couchbase";

const [url, username, password] = process.argv.slice(2);
const cluster = await couchbase.connect(url, { username, password });
const name = "from-node";
const definition = {
  name,
  code: "function OnUpdate(doc, meta) {}",
  sourceKeyspace: { bucket: "geoip" },
  metadataKeyspace: { bucket: "geoip", scope: "eventing", collection: "metadata" },
  bucketBindings: [{ alias: "ranges", name: { bucket: "geoip" }, access: couchbase.EventingFunctionBucketAccess.ReadOnly }],
  urlBindings: [{
    alias: "web", hostname: "http://127.0.0.1:1", allowCookies: false, validateSslCertificate: true,
    auth: new couchbase.EventingFunctionUrlAuthBearer({ key: "secret" }),
  }],
  constantBindings: [{ alias: "limit", literal: "10" }],
  settings: { executionTimeout: 7000 }, // The SDK takes milliseconds.
};

async function live(manager) {
  const reach = async (state) => {
    while ((await manager.functionsStatus()).functions.find((f) => f.name === name).status !== state) await setTimeout(10);
  };
  await assert.rejects(manager.upsertFunction({ ...definition, code: "function (" }), couchbase.EventingFunctionCompilationFailureError);
  await manager.upsertFunction(definition);
  const stored = await manager.getFunction(name);
  assert.equal(stored.code, definition.code);
  assert.equal(stored.settings.executionTimeout, 7000);
  assert.ok((await manager.getAllFunctions()).some((f) => f.name === name));
  await assert.rejects(manager.undeployFunction(name), couchbase.EventingFunctionNotDeployedError);
  await manager.deployFunction(name);
  await reach("deployed");
  await assert.rejects(manager.dropFunction(name), couchbase.EventingFunctionDeployedError);
  await manager.pauseFunction(name);
  await reach("paused");
  await manager.resumeFunction(name);
  await reach("deployed");
  await manager.undeployFunction(name);
  await reach("undeployed");
  await manager.dropFunction(name);
  await assert.rejects(manager.getFunction(name), couchbase.EventingFunctionNotFoundError);
}

await live(cluster.eventingFunctions());
await live(cluster.bucket("geoip").defaultScope().eventingFunctions());
await cluster.close();
