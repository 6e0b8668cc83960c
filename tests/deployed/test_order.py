"""The FIFO queue that `OrderedEvents=true` adds, and its absence by default."""

import json

import pytest
from emulator import Emulator, Stack
from operator_cli import Operator
from support import Receiver, event

RESOURCES = {
    "OrderedEventsQueue",
    "OrderedEventsQueuePolicy",
    "OrderedEventsDeadLetterQueue",
    "OrderedEventsTrigger",
    "OrderedEventsDeadLetterAlarm",
    "OrderedEventsOldestMessageAlarm",
}


@pytest.fixture(scope="module")
def ordered(aws: Emulator) -> Stack:
    # The emulator cannot judge a condition with a Join, so it makes the queue's policy even with no principal.
    return aws.deploy("with-order", OrderedEvents="true", ProducerPrincipals="111122223333")


def resources(stack: Stack) -> list[dict[str, str]]:
    pages = stack.cloudformation.get_paginator("list_stack_resources").paginate(StackName=stack.name)
    return pages.build_full_result()["StackResourceSummaries"]


def ordered_resources(stack: Stack) -> set[str]:
    return {it["LogicalResourceId"] for it in resources(stack) if it["LogicalResourceId"].startswith("Ordered")}


def policies(aws: Emulator, stack: Stack) -> str:
    """The text of all the stack's managed policies, and of its roles' own."""
    iam, documents = aws.client("iam"), []
    for resource in resources(stack):
        name = resource["PhysicalResourceId"]
        if resource["ResourceType"] == "AWS::IAM::ManagedPolicy":
            version = iam.get_policy(PolicyArn=name)["Policy"]["DefaultVersionId"]
            documents.append(iam.get_policy_version(PolicyArn=name, VersionId=version)["PolicyVersion"]["Document"])
        if resource["ResourceType"] == "AWS::IAM::Role":
            for policy in iam.list_role_policies(RoleName=name)["PolicyNames"]:
                documents.append(iam.get_role_policy(RoleName=name, PolicyName=policy)["PolicyDocument"])
    return json.dumps(documents)


def queue_attributes(stack: Stack, logical_id: str) -> dict[str, str]:
    return stack.sqs.get_queue_attributes(QueueUrl=stack.resource(logical_id), AttributeNames=["All"])["Attributes"]


def test_a_producers_events_arrive_in_order_with_their_numbers(
    aws: Emulator, ordered: Stack, receiver: Receiver
) -> None:
    ordered.webhook("order", receiver, ordered=True)
    producer = aws.client_with(ordered.outputs["ProducerPolicyArn"], "sqs")
    keys, numbers = ["a", "b"], range(1, 7)

    for number in numbers:
        for key in keys:
            producer.send_message(
                QueueUrl=ordered.outputs["OrderedEventsQueueUrl"],
                MessageBody=json.dumps(event("order", f"{key}{number}", data={"Id": number, "Name": key})),
                MessageGroupId=key,
                MessageDeduplicationId=f"{key}{number}",
            )

    ordered.deliveries("order", "delivered", len(keys) * len(numbers))
    arrived = {key: [] for key in keys}
    for request in receiver.requests:
        data = json.loads(request.body)["Data"]
        arrived[data["Name"]].append((data["Id"], request.headers["webhook-sequence"]))
    assert arrived == {key: [(number, str(number)) for number in numbers] for key in keys}


def test_its_dead_letter_queue_is_fifo_and_each_has_an_alarm(aws: Emulator, ordered: Stack) -> None:
    queue = queue_attributes(ordered, "OrderedEventsQueue")
    dead_letters = queue_attributes(ordered, "OrderedEventsDeadLetterQueue")

    assert ordered_resources(ordered) == RESOURCES
    assert queue["FifoQueue"] == dead_letters["FifoQueue"] == "true"
    assert json.loads(queue["RedrivePolicy"])["deadLetterTargetArn"] == dead_letters["QueueArn"]
    for name, watched in [("OrderedEventsOldestMessageAlarm", queue), ("OrderedEventsDeadLetterAlarm", dead_letters)]:
        [alarm] = aws.client("cloudwatch").describe_alarms(AlarmNames=[ordered.resource(name)])["MetricAlarms"]
        assert alarm["Dimensions"] == [{"Name": "QueueName", "Value": watched["QueueArn"].split(":")[-1]}]
        assert alarm["AlarmActions"] == [ordered.outputs["AlarmTopicArn"]]
        assert watched["QueueArn"] in policies(aws, ordered)


def test_the_doctor_notices_its_trigger_is_off(aws: Emulator, ordered: Stack) -> None:
    operator, trigger = Operator(aws, ordered), ordered.resource("OrderedEventsTrigger")

    ordered.functions.update_event_source_mapping(UUID=trigger, Enabled=False)
    off = operator.findings()
    ordered.functions.update_event_source_mapping(UUID=trigger, Enabled=True)

    assert [finding.split(".")[0] for finding in off] == ["OrderedEventsQueue does not trigger IngestFunction"]
    assert operator.findings() == []


def test_the_doctor_and_the_status_show_its_dead_letter(aws: Emulator, ordered: Stack) -> None:
    operator, url = Operator(aws, ordered), ordered.resource("OrderedEventsDeadLetterQueue")
    ordered.sqs.send_message(QueueUrl=url, MessageBody="{}", MessageGroupId="a", MessageDeduplicationId="dead")

    findings, queues = operator.findings(), operator.queues()

    ordered.sqs.purge_queue(QueueUrl=url)
    [finding] = findings
    assert "OrderedEventsDeadLetterQueue has 1 message. See OrderedEventsDeadLetterAlarm" in finding
    assert [(it["deadLetters"], it["fault"]) for it in queues if it["name"] == "orderedEvents"] == [(1, None)]


def test_nothing_of_it_exists_by_default(aws: Emulator, stack: Stack) -> None:
    operator, granted = Operator(aws, stack), policies(aws, stack)

    assert ordered_resources(stack) == set()
    assert "OrderedEventsQueueUrl" not in stack.outputs
    assert queue_attributes(stack, "EventsQueue")["QueueArn"] in granted
    assert "Ordered" not in granted and ".fifo" not in granted
    assert operator.findings() == []
    assert "orderedEvents" not in [queue["name"] for queue in operator.queues()]
