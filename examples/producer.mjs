// Publishes one event. After `npm install @aws-sdk/client-sqs`, run it as: QUEUE_URL=... node producer.mjs
//
// QUEUE_URL is the stack's EventsQueueUrl output. For `pombo dev`, it is the events queue that the program prints, and you
// also need AWS_ENDPOINT_URL_SQS=http://127.0.0.1:4780, with any keys and any AWS_REGION.

import { SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";

const event = {
  // Store this id with what happened. If you publish the event again after a crash, it is then not sent twice.
  id: "evt-1",
  companyId: 42,
  type: "invoice.paid",
  externalId: "INV-77",
  data: { total: 1200 },
};
const sqs = new SQSClient({});
await sqs.send(new SendMessageCommand({ QueueUrl: process.env.QUEUE_URL, MessageBody: JSON.stringify(event) }));
