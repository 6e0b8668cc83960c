// A webhook receiver with no packages. Run it as: SECRET=whsec_... SIGNING=forsign node receiver.mjs
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
// snippet: imports
import { createHmac, timingSafeEqual } from "node:crypto";

const same = (a, b = "") =>
  Buffer.byteLength(a) === Buffer.byteLength(b) && timingSafeEqual(Buffer.from(a), Buffer.from(b));
const isFresh = (millis) => Math.abs(Date.now() - millis) <= 300_000;
// end

// snippet: forsign
function verifyForsign(secret, headers, rawBody) {
  const expected = "sha256=" + createHmac("sha256", secret).update(rawBody).digest("hex");
  // This timestamp is not signed, so it does not stop a replay. Drop repeats as well.
  return same(expected, headers["x-forsign-signature"]) && isFresh(headers["x-forsign-timestamp"] * 1000);
}
// end

// snippet: xsign
function verifyXsign(secret, headers, rawBody) {
  const millis = headers["x-sign-timestamp"];
  const expected = "sha256=" + createHmac("sha256", secret).update(`${millis}.`).update(rawBody).digest("hex");
  return same(expected, headers["x-sign-signature"]) && isFresh(Number(millis));
}
// end

// snippet: standard
function verifyStandard(secret, headers, rawBody) {
  const key = Buffer.from(secret.replace("whsec_", ""), "base64");
  const seconds = headers["webhook-timestamp"];
  const hmac = createHmac("sha256", key).update(`${headers["webhook-id"]}.${seconds}.`).update(rawBody);
  const expected = "v1," + hmac.digest("base64");
  // There are several while a secret is being replaced.
  return (headers["webhook-signature"] ?? "").split(" ").some((it) => same(expected, it)) && isFresh(seconds * 1000);
}
// end

const verify = { forsign: verifyForsign, xsign: verifyXsign, standard: verifyStandard }[process.env.SIGNING];
// In production, store the event and its id before answering: Pombo does not send again after a 2xx.
const seen = new Set();

function work(deliveryId, rawBody) {
  if (seen.has(deliveryId)) return;
  seen.add(deliveryId);
  console.log("handled", deliveryId, JSON.stringify(JSON.parse(rawBody)));
}

createServer(async (request, response) => {
  const rawBody = await buffer(request).catch(() => Buffer.alloc(0));
  const verified = verify(process.env.SECRET, request.headers, rawBody);
  response.writeHead(verified ? 204 : 401).end();
  if (verified) setImmediate(work, request.headers["webhook-id"], rawBody);
}).listen(process.env.PORT ?? 8000, "127.0.0.1");
