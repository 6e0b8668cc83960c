"""The runbook's procedures. What it does not mark as an administrator's is done with the operator's policy alone.

test_stack.py walks a customer's outage, refused events and the sealing key.
"""

import copy
import json

import pytest
from support import copy_of_table, event, eventually


@pytest.fixture(scope="module")
def operator(aws, stack):
    operator = copy.copy(stack)
    policy = stack.outputs["OperatorPolicyArn"]
    operator.functions, operator.sqs = aws.client_with(policy, "lambda"), aws.client_with(policy, "sqs")
    operator.logs = aws.client_with(policy, "logs")
    return operator


def test_a_denied_permission_is_counted_for_the_alarm_and_named_in_the_log(aws, stack, operator, receiver):
    iam, denial = aws.client("iam"), {"RoleName": stack.resource("IngestRole"), "PolicyName": "denial"}
    deny = {"Version": "2012-10-17", "Statement": [{"Effect": "Deny", "Action": "dynamodb:PutItem", "Resource": "*"}]}
    stack.webhook("denied", receiver)
    iam.put_role_policy(**denial, PolicyDocument=json.dumps(deny))

    stack.publish(event("denied", "e"))

    def log():
        lines = operator.logs.filter_log_events(logGroupName=stack.outputs["LogGroupName"])["events"]
        return "".join(line["message"] for line in lines)

    try:
        eventually(lambda: '"Fault":1' in log(), seconds=30)
    finally:
        iam.delete_role_policy(**denial)
    assert "dynamodb:PutItem" in log()
    assert operator.deliveries("denied", "delivered")


def test_a_redrive_finishes_a_dead_letter(stack, operator, receiver):
    stack.webhook("redrive", receiver)
    stack.dead_letter("Events", json.dumps(event("redrive", "e")))
    queue = stack.resource("EventsDeadLetterQueue")

    # The emulator lacks StartMessageMoveTask, so these are the calls that it stands for.
    [message] = operator.sqs.receive_message(QueueUrl=queue, WaitTimeSeconds=5)["Messages"]
    operator.sqs.send_message(QueueUrl=stack.outputs["EventsQueueUrl"], MessageBody=message["Body"])
    operator.sqs.delete_message(QueueUrl=queue, ReceiptHandle=message["ReceiptHandle"])

    assert operator.deliveries("redrive", "delivered")
    assert "warned" in operator.invoke({}, function=stack.resource("SuspendCheckFunction"))


def test_a_leaked_secret_is_replaced_and_no_event_stays_held(stack, operator, receiver):
    webhook = {"webhookId": stack.webhook("leak", receiver)["webhook"]["id"]}

    operator.command("pauseWebhook", "leak", **webhook)
    operator.command("regenerateSecret", "leak", **webhook)
    stack.publish(event("leak", "meanwhile"))
    operator.deliveries("leak", "held")
    operator.command("reactivateWebhook", "leak", resendMissed=True, **webhook)

    assert operator.deliveries("leak", "delivered")


def test_a_purged_queue_and_a_restored_table(aws, stack, operator, receiver):
    stack.webhook("restore", receiver)
    aws.change(stack.name, SendingPaused="true")
    stack.publish(event("restore", "e"))
    stack.deliveries("restore", "pending")
    stack.sqs.purge_queue(QueueUrl=stack.resource("DeliveriesQueue"))

    for table in ("EventsTable", "DeliveriesTable"):
        copy_of_table(aws.client("dynamodb"), stack.resource(table), "-restored")
    damage = {"TableName": stack.resource("EventsTable"), "Key": {"eventKey": {"S": "restore#event#e"}}}
    aws.client("dynamodb").delete_item(**damage)
    aws.change(stack.name, EventsTableSuffix="-restored", DeliveriesTableSuffix="-restored", SendingPaused="false")
    operator.finished(None, operator.command("requeueStranded", asJob=True))

    assert operator.deliveries("restore", "delivered")
