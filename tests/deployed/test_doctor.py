"""`pombo doctor`, with only the operator's policy, on a stack that is broken in one way at a time.

The emulator's account is never in the SES sandbox or short of concurrency, so a stub gives those two answers.
"""

import http.client
import http.server
import json
import threading
from datetime import UTC, datetime, timedelta

import pytest
import trustme
from emulator import SENDER
from operator_cli import Operator

SANDBOX = """<GetSendQuotaResponse xmlns="http://ses.amazonaws.com/doc/2010-12-01/"><GetSendQuotaResult>
<Max24HourSend>200.0</Max24HourSend><MaxSendRate>1.0</MaxSendRate></GetSendQuotaResult></GetSendQuotaResponse>"""
NEW_ACCOUNT = json.dumps({"AccountLimit": {"ConcurrentExecutions": 10, "UnreservedConcurrentExecutions": 10}})


@pytest.fixture(scope="module")
def doctor(aws, stack):
    return Operator(aws, stack).findings


def test_a_sound_stack_has_no_finding_and_its_event_arrives(stack, doctor, receiver):
    assert doctor("--url", receiver.url) == []

    assert json.loads(receiver.requests[0].body)["type"] == "doctor.check"
    assert stack.command("listWebhooks", "pombo-doctor")["items"] == []


def test_a_url_that_is_refused_or_fails(doctor, receiver):
    receiver.status = 401

    assert "answered with 401" in doctor("--url", receiver.url)[0]
    assert "not a full URL" in doctor("--url", "example.com")[0]


def test_a_function_that_cannot_start(stack, doctor):
    jobs = {"FunctionName": stack.resource("JobsFunction")}
    sound = stack.functions.get_function_configuration(**jobs)["Environment"]["Variables"]
    stack.functions.update_function_configuration(**jobs, Environment={"Variables": sound | {"POMBO_RETENTION": "x"}})

    [finding] = doctor()

    stack.functions.update_function_configuration(**jobs, Environment={"Variables": sound})
    assert finding.startswith("JobsFunction fails")


def test_a_trigger_or_the_schedule_that_is_off(aws, stack, doctor):
    [trigger] = stack.functions.list_event_source_mappings(FunctionName=stack.resource("IngestFunction"))[
        "EventSourceMappings"
    ]
    scheduler = aws.client("scheduler")
    schedule = scheduler.get_schedule(Name=stack.resource("SuspendCheckFunctionEveryMinute"))
    schedule = {part: schedule[part] for part in ("Name", "ScheduleExpression", "FlexibleTimeWindow", "Target")}

    def switch(is_on):
        stack.functions.update_event_source_mapping(UUID=trigger["UUID"], Enabled=is_on)
        scheduler.update_schedule(**schedule, State="ENABLED" if is_on else "DISABLED")
        return doctor()

    off, on = switch(False), switch(True)

    assert "EventsQueue does not trigger IngestFunction" in off[0] and "EventBridge Scheduler" in off[1]
    assert on == []


def test_a_sender_that_is_not_verified(aws, doctor):
    aws.client("ses").delete_identity(Identity=SENDER)

    [finding] = doctor()

    aws.client("ses").verify_email_identity(EmailAddress=SENDER)
    assert f"Verify {SENDER} or its domain" in finding


def test_a_dead_letter(stack, doctor):
    stack.dead_letter("Retries", "{}")

    [finding] = doctor()

    stack.sqs.purge_queue(QueueUrl=stack.resource("RetriesDeadLetterQueue"))
    assert "RetriesDeadLetterQueue has 1 message. See RetriesDeadLetterAlarm" in finding


def test_a_client_certificate_that_expires_within_30_days(stack, doctor):
    def webhook(days):
        issued = trustme.CA().issue_cert("client.test", not_after=datetime.now(UTC) + timedelta(days=days))
        both = issued.private_key_and_cert_chain_pem.bytes().decode()
        details = {"url": "https://127.0.0.1:1/", "clientCertificate": {"certificate": both, "privateKey": both}}
        return stack.command("createWebhook", "bank", eventType="a.b", **details)["webhook"]["id"]

    soon, _ = webhook(29), webhook(31)

    [finding] = doctor()

    stack.command("deleteWebhook", "bank", webhookId=soon)
    assert finding.startswith(f"The clientCertificate of {soon} of company bank expires at")


def test_a_new_account(aws, doctor):
    class Stub(http.server.BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            emulator = http.client.HTTPConnection(aws.url.removeprefix("http://"))
            emulator.request(self.command, self.path, body, dict(self.headers))
            reply = emulator.getresponse()
            content = reply.read()
            if b"GetSendQuota" in body or "account-settings" in self.path:
                content = (SANDBOX if body else NEW_ACCOUNT).encode()
            self.send_response(reply.status)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = answer

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Stub) as stub:
        threading.Thread(target=stub.serve_forever, daemon=True).start()
        sandbox, concurrency = doctor(endpoint=f"http://127.0.0.1:{stub.server_port}")
        stub.shutdown()

    assert "Request production access" in sandbox
    assert "It has 10 unreserved concurrent executions, and the stack can use 300" in concurrency


def test_a_function_url_with_no_limit(aws, stack, doctor):
    aws.change(stack.name, Portal="true", PortalUrlConcurrency="0")

    [finding] = doctor()

    aws.change(stack.name, PortalUrlConcurrency="20")
    assert "Set PortalUrlConcurrency above 0" in finding
    assert doctor() == []


def test_alarms_that_reach_nobody(aws, stack, doctor):
    sns, topic = aws.client("sns"), stack.outputs["AlarmTopicArn"]
    [subscription] = sns.list_subscriptions_by_topic(TopicArn=topic)["Subscriptions"]
    sns.unsubscribe(SubscriptionArn=subscription["SubscriptionArn"])

    [finding] = doctor()

    sns.subscribe(TopicArn=topic, Protocol="email", Endpoint=subscription["Endpoint"])
    assert "No subscription is confirmed" in finding


def test_status_counts_every_queue_with_only_the_operators_policy(aws, stack):
    queues = Operator(aws, stack).queues()

    assert [queue["fault"] for queue in queues] == [None] * 6
    assert [queue["name"] for queue in queues if queue["deadLetters"] is None] == ["rejected"]
