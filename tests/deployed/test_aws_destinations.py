"""Sending to a company's own AWS account, which is a second account on the emulator, with IAM enforced."""

import json
import os
import subprocess
import uuid

import pytest
from botocore.exceptions import ClientError
from standardwebhooks import Webhook
from support import POMBO, event, eventually
from test_portal_function import request

HOME, CUSTOMER = "000000000000", "111122223333"
ASSUMING_ROLES = {"AdminRole", "DeliverRole", "PortalRole"}
NEEDS_AN_ID = {"Null": {"sts:ExternalId": "false"}}


def statements_in(part):
    if isinstance(part, dict) and "Effect" in part:
        yield part
    elif isinstance(part, dict | list):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from statements_in(inner)


@pytest.fixture(scope="module")
def stack(aws):
    # The emulator gives sts:ExternalId only to a trust policy, so it could never meet this condition in a role's own.
    rights = [statement for statement in statements_in(aws.template) if statement.get("Condition") == NEEDS_AN_ID]
    assert [statement["Action"] for statement in rights] == ["sts:AssumeRole"] * len(ASSUMING_ROLES)
    for statement in rights:
        statement.pop("Condition", None)
    print("\nLeft out, since the emulator cannot judge it: the stack's own condition on sts:ExternalId", end="")
    return aws.deploy("pombo", AwsDestinations="true", RetrySchedule="none", SuspendAfterEvents="100")


def policy(**statement):
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow"} | statement]})


TRUST_WITH_NO_ID = policy(Principal={"AWS": f"arn:aws:iam::{HOME}:root"}, Action="sts:AssumeRole")
EVERYTHING = policy(Action="*", Resource="*")


class Customer:
    """A company, and what it does in an AWS account."""

    def __init__(self, aws, stack, account=CUSTOMER, region="us-east-1"):
        self.stack, self.id = stack, uuid.uuid4().hex[:12]
        self.iam, self.sqs, self.sns, self.events = (
            aws.client(service, key=account, region=region) for service in ("iam", "sqs", "sns", "events")
        )

    def queue(self, suffix=""):
        attributes = {"FifoQueue": "true"} if suffix == ".fifo" else {}
        self.queue_url = self.sqs.create_queue(QueueName=self.id + suffix, Attributes=attributes)["QueueUrl"]
        return self.sqs.get_queue_attributes(QueueUrl=self.queue_url, AttributeNames=["All"])["Attributes"]["QueueArn"]

    def open_queue(self, arn, principal):
        rights = policy(Principal=principal, Action="sqs:SendMessage", Resource=arn)
        self.sqs.set_queue_attributes(QueueUrl=self.queue_url, Attributes={"Policy": rights})

    def topic(self, suffix=""):
        queue = self.queue(suffix)
        self.open_queue(queue, {"Service": "sns.amazonaws.com"})
        attributes = {"FifoTopic": "true"} if suffix == ".fifo" else {}
        arn = self.sns.create_topic(Name=self.id + suffix, Attributes=attributes)["TopicArn"]
        self.sns.subscribe(TopicArn=arn, Protocol="sqs", Endpoint=queue, Attributes={"RawMessageDelivery": "true"})
        return arn

    def bus(self):
        queue = self.queue()
        self.open_queue(queue, {"Service": "events.amazonaws.com"})
        arn = self.events.create_event_bus(Name=self.id)["EventBusArn"]
        self.events.put_rule(Name="all", EventBusName=self.id, EventPattern=json.dumps({"source": ["webhooks"]}))
        self.events.put_targets(Rule="all", EventBusName=self.id, Targets=[{"Id": "queue", "Arn": queue}])
        return arn

    def role(self, trust, rights, prefix="pombo-"):
        self.role_name = prefix + uuid.uuid4().hex
        role = self.iam.create_role(RoleName=self.role_name, AssumeRolePolicyDocument=trust)["Role"]
        self.iam.put_role_policy(RoleName=self.role_name, PolicyName="send", PolicyDocument=rights)
        return role["Arn"]

    def role_as_told(self, arn):
        setup = self.stack.command("getAwsSetup", self.id, arn=arn)
        return self.role(json.dumps(setup["trustPolicy"]), json.dumps(setup["policy"]), setup["rolePrefix"])

    def try_to_save(self, arn, role, **more):
        destination = {"type": "aws", "arn": arn, "roleArn": role} | more
        details = {"destination": destination, "eventType": "order.paid", "signing": "standard"}
        return self.stack.invoke({"command": "createWebhook", "companyId": self.id} | details)

    def save(self, arn, role=None):
        created = self.try_to_save(arn, role or self.role_as_told(arn))
        assert "error" not in created, created
        return created

    def refusal(self, arn, role, **more):
        message = self.try_to_save(arn, role, **more)["error"]["message"]
        assert self.stack.command("listWebhooks", self.id)["items"] == []
        return message

    def next_message(self):
        wanted = {"QueueUrl": self.queue_url, "AttributeNames": ["All"], "MessageAttributeNames": ["All"]}
        [message] = eventually(lambda: self.sqs.receive_message(**wanted).get("Messages"), seconds=30)
        self.sqs.delete_message(QueueUrl=self.queue_url, ReceiptHandle=message["ReceiptHandle"])
        return message

    def attempt(self, **changes):
        """Publishes an event, and returns its first attempt."""
        event_id = uuid.uuid4().hex
        self.stack.publish(event(self.id, event_id, type="order.paid", **changes))

        def attempts():
            deliveries = self.stack.command("listDeliveries", self.id)["items"]
            return [attempt for it in deliveries if it["eventId"] == event_id for attempt in it["attempts"]]

        return eventually(attempts, seconds=30)[0]


@pytest.fixture
def customer(aws, stack):
    return Customer(aws, stack)


def client_of_role(aws, stack, logical_id, service):
    """A client with exactly the inline policies of one of the stack's roles."""
    iam, role, user = aws.client("iam"), stack.resource(logical_id), uuid.uuid4().hex
    iam.create_user(UserName=user)
    for name in iam.list_role_policies(RoleName=role)["PolicyNames"]:
        document = iam.get_role_policy(RoleName=role, PolicyName=name)["PolicyDocument"]
        iam.put_user_policy(UserName=user, PolicyName=name, PolicyDocument=json.dumps(document))
    key = iam.create_access_key(UserName=user)["AccessKey"]
    return aws.client(service, key["AccessKeyId"], key["SecretAccessKey"])


def roles_that_can_assume(aws, stack, role, **external_id):
    resources = stack.cloudformation.describe_stack_resources(StackName=stack.name)["StackResources"]
    able = set()
    for name in (it["LogicalResourceId"] for it in resources if it["ResourceType"] == "AWS::IAM::Role"):
        try:
            client_of_role(aws, stack, name, "sts").assume_role(RoleArn=role, RoleSessionName="test", **external_id)
            able.add(name)
        except ClientError as error:
            assert error.response["Error"]["Code"] == "AccessDenied"
    return able


def doctor(aws, stack):
    key, secret = aws.key_with(stack.outputs["OperatorPolicyArn"])
    environment = {"AWS_ENDPOINT_URL": aws.url, "AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret}
    command = [POMBO, "doctor", "--stack", stack.name]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False).stdout


@pytest.mark.parametrize("suffix", ["", ".fifo"])
@pytest.mark.parametrize("kind", ["queue", "topic"])
def test_a_message_verifies_by_its_attributes_and_a_resend_arrives_too(stack, customer, kind, suffix):
    secret = customer.save(getattr(customer, kind)(suffix))["secret"]
    data = {"text": "João & <b> + 100% \uffff 🕊"}

    assert customer.attempt(data=data)["error"] is None

    message = customer.next_message()
    headers = {name: it["StringValue"] for name, it in message["MessageAttributes"].items()}
    assert Webhook(secret).verify(message["Body"], headers)["data"] == data
    assert headers["Webhook-Type"] == "order.paid"
    assert message["Attributes"].get("MessageGroupId") == (customer.id if suffix else None)
    [delivery] = stack.deliveries(customer.id, "delivered")
    stack.command("resendDelivery", customer.id, deliveryId=delivery["id"])
    assert customer.next_message()["Body"] == message["Body"]


def test_a_bus_in_another_region_gets_the_event(aws, stack):
    customer = Customer(aws, stack, region="eu-west-1")
    bus = customer.bus()
    role = customer.role_as_told(bus)
    # The emulator judges DescribeEventBus as if it named a rule, and denies it. So no bus can be saved there, and
    # the test puts this one in the table itself.
    assert "could not be checked (AccessDenied" in customer.refusal(bus, role)
    webhook = customer.save(customer.queue(), role)["webhook"]
    aws.client("dynamodb").update_item(
        TableName=stack.resource("WebhooksTable"),
        Key={"companyId": {"S": customer.id}, "webhookId": {"S": webhook["id"]}},
        UpdateExpression="SET destination.arn = :bus",
        ExpressionAttributeValues={":bus": {"S": bus}},
    )

    assert customer.attempt()["error"] is None

    arrived = json.loads(customer.next_message()["Body"])
    [delivery] = stack.deliveries(customer.id, "delivered")
    assert (arrived["detail-type"], arrived["detail"]["Webhook-Id"]) == ("order.paid", delivery["id"])
    assert arrived["detail"]["data"] == {"Id": 7, "Name": "João"}


def test_an_export_finds_no_difference_until_its_destination_is_edited(aws, stack, customer):
    queue = customer.queue()
    customer.save(queue)

    def pombo(*arguments, lines=None):
        command = [POMBO, *arguments, "--company", customer.id, "--function", stack.outputs["AdminFunctionName"]]
        environment = os.environ | {"AWS_ENDPOINT_URL": aws.url}
        ran = subprocess.run(command, input=lines, env=environment, capture_output=True, text=True, check=False)
        return ran.stdout + ran.stderr

    export = pombo("export")

    assert "1 there already" in pombo("import", "-", lines=export)
    assert " in destination;" in pombo("import", "-", lines=export.replace(queue, queue + "-2"))


def test_the_portals_role_can_save_one(stack, customer):
    queue = customer.queue()
    destination = {"type": "aws", "arn": queue, "roleArn": customer.role_as_told(queue)}
    headers = {"authorization": "Bearer " + stack.command("createApiKey", customer.id, name="test")["key"]}
    body = json.dumps({"destination": destination, "eventType": "a.b"})

    reply = request(stack, "POST", "/v1/webhooks", headers=headers, body=body)

    assert json.loads(reply["body"])["webhook"]["destination"] == destination


@pytest.mark.parametrize("kind", ["queue", "topic"])
def test_each_failure_says_what_to_mend_and_names_nothing_of_the_operators(customer, kind):
    arn = getattr(customer, kind)()
    customer.save(arn)
    customer.sqs.set_queue_attributes(QueueUrl=customer.queue_url, Attributes={"MaximumMessageSize": "1024"})

    attempts = {"too large": customer.attempt(data={"text": "x" * 300_000})}
    if kind == "queue":
        customer.sqs.delete_queue(QueueUrl=customer.queue_url)
    else:
        customer.sns.delete_topic(TopicArn=arn)
    attempts["does not exist"] = customer.attempt()
    getattr(customer, kind)()
    customer.iam.delete_role_policy(RoleName=customer.role_name, PolicyName="send")
    attempts["may not send"] = customer.attempt()

    for advice, attempt in attempts.items():
        assert attempt["error"]["kind"] == "aws" and advice in attempt["error"]["message"], attempt
        assert HOME not in json.dumps(attempt)


def test_no_company_reaches_pombos_own_queues(aws, stack, customer):
    found = stack.sqs.get_queue_attributes(QueueUrl=stack.outputs["EventsQueueUrl"], AttributeNames=["QueueArn"])
    events = found["Attributes"]["QueueArn"]
    setup = stack.command("getAwsSetup", customer.id, arn=customer.queue())
    trust = json.dumps(setup["trustPolicy"])
    operators_role = Customer(aws, stack, HOME).role(trust, EVERYTHING)

    assert "roleArn: is required" in customer.refusal(events, None)
    assert "your own AWS account" in customer.refusal(events, customer.role(trust, EVERYTHING))
    assert "your own AWS account" in customer.refusal(events, operators_role)
    assert "your own AWS account" in customer.refusal(customer.queue(), operators_role)
    # The template stops this too, whatever the code does.
    assert roles_that_can_assume(aws, stack, operators_role, ExternalId=setup["externalId"]) == set()


def test_no_company_uses_anothers_role_or_queue(aws, stack, customer):
    queue = customer.queue()
    customer.open_queue(queue, {"AWS": f"arn:aws:iam::{HOME}:root"})
    role = customer.role_as_told(queue)
    external_id = stack.command("getAwsSetup", customer.id, arn=queue)["externalId"]
    # Its session is now kept, and must serve no other company.
    customer.save(queue, role)
    other = Customer(aws, stack, "444455556666")

    assert "roleArn: is required" in other.refusal(queue, None)
    assert "could not be assumed" in other.refusal(queue, role)
    assert "externalId" in other.refusal(queue, role, externalId=external_id)
    assert "same AWS account as the role" in other.refusal(queue, other.role_as_told(queue))
    assert "Messages" not in customer.sqs.receive_message(QueueUrl=customer.queue_url)


def test_a_role_that_is_open_or_has_another_purpose_is_out_of_reach(aws, stack, customer):
    queue = customer.queue()
    open_role = customer.role(TRUST_WITH_NO_ID, EVERYTHING)
    other_role = customer.role(TRUST_WITH_NO_ID, EVERYTHING, prefix="admin-")

    assert "without your external id" in customer.refusal(queue, open_role)
    assert "must start with pombo-" in customer.refusal(queue, other_role)
    assert roles_that_can_assume(aws, stack, open_role, ExternalId="any") == ASSUMING_ROLES
    assert roles_that_can_assume(aws, stack, other_role, ExternalId="any") == set()


def test_only_an_arn_of_this_partition_is_taken(customer):
    queue = customer.queue()
    role = customer.role_as_told(queue)

    assert "is not the ARN" in customer.refusal(customer.queue_url, role)
    assert "is not the ARN" in customer.refusal(queue.replace("us-east-1", "127.0.0.1/"), role)
    assert "partition" in customer.refusal(queue.replace("arn:aws:", "arn:aws-cn:"), role)


def test_with_the_parameter_off_no_role_has_the_right_and_the_doctor_says_what_fails(aws, stack, customer):
    queue = customer.queue()
    webhook = customer.save(queue)["webhook"]["id"]
    open_role = customer.role(TRUST_WITH_NO_ID, EVERYTHING)
    assert "FAIL" not in doctor(aws, stack)

    aws.change(stack.name, AwsDestinations="false")

    assert roles_that_can_assume(aws, stack, open_role, ExternalId="any") == set()
    assert "turned off" in customer.attempt()["error"]["message"]
    deliver = {"FunctionName": stack.resource("DeliverFunction")}
    variables = stack.functions.get_function_configuration(**deliver)["Environment"]["Variables"]
    variables["POMBO_AWS_DESTINATIONS"] = "true"
    stack.functions.update_function_configuration(**deliver, Environment={"Variables": variables})
    findings = doctor(aws, stack)
    assert f"{webhook} of company {customer.id} sends to AWS" in findings
    assert "DeliverFunction has POMBO_AWS_DESTINATIONS=true, but AwsDestinations is false" in findings
