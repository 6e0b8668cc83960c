"""Publishes one event. Run it as: QUEUE_URL=... python3 producer.py

QUEUE_URL is the stack's EventsQueueUrl output. For `pombo dev`, it is the events queue that the program prints, and you
also need AWS_ENDPOINT_URL_SQS=http://127.0.0.1:4780, with any keys and any region.
"""

import json
import os

import boto3


def publish_invoice_paid() -> None:
    event = {
        # Store this id with what happened. If you publish the event again after a crash, it is then not sent twice.
        "id": "evt-1",
        "companyId": 42,
        "type": "invoice.paid",
        "externalId": "INV-77",
        "data": {"total": 1200},
    }
    sqs = boto3.client("sqs")
    sqs.send_message(QueueUrl=os.environ["QUEUE_URL"], MessageBody=json.dumps(event))


if __name__ == "__main__":
    publish_invoice_paid()
