// Stands in for @aws-sdk/client-sqs, because the tests install nothing from npm. It sends SendMessage in SQS's JSON
// protocol, unsigned, and checks the reply's digest as the SDK does. So it tests the example's code, and not the SDK.

import assert from "node:assert";
import { createHash } from "node:crypto";

export class SendMessageCommand {
  constructor(input) {
    this.input = input;
  }
}

export class SQSClient {
  async send(command) {
    assert(command instanceof SendMessageCommand);
    const response = await fetch(process.env.AWS_ENDPOINT_URL_SQS, {
      method: "POST",
      headers: { "Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": "AmazonSQS.SendMessage" },
      body: JSON.stringify(command.input),
    });
    const reply = await response.json();
    assert(response.ok, JSON.stringify(reply));
    assert.equal(reply.MD5OfMessageBody, createHash("md5").update(command.input.MessageBody).digest("hex"));
    return reply;
  }
}
