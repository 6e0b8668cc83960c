"""The real template and the release binaries, on an emulator that others wrote. Each test is its own company."""

import json
import os
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from urllib.parse import urlsplit

import gidgethub.sansio
import pytest
import standardwebhooks
import stripe
from botocore.exceptions import ClientError
from support import POMBO, event, eventually


def verify_forsign(secret, headers, body):
    gidgethub.sansio.validate_event(body, signature=headers["x-forsign-signature"], secret=secret)


def verify_xsign(secret, headers, body):
    rewrapped = f"t={headers['x-sign-timestamp']},v1={headers['x-sign-signature'].removeprefix('sha256=')}"
    stripe.WebhookSignature.verify_header(body.decode(), rewrapped, secret)


def verify_standard(secret, headers, body):
    standardwebhooks.Webhook(secret).verify(body, headers)


@pytest.mark.parametrize(
    ("signing", "verify", "rejection"),
    [
        ("forsign", verify_forsign, gidgethub.ValidationFailure),
        ("xsign", verify_xsign, stripe.SignatureVerificationError),
        ("standard", verify_standard, standardwebhooks.WebhookVerificationError),
    ],
)
def test_an_outside_verifier_accepts_a_delivery_and_rejects_a_changed_byte(stack, receiver, signing, verify, rejection):
    secret = stack.webhook(signing, receiver, signing=signing)["secret"]

    stack.publish(event(signing, "e"))

    stack.deliveries(signing, "delivered")
    [request] = receiver.requests
    verify(secret, request.headers, request.body)
    with pytest.raises(rejection):
        verify(secret, request.headers, request.body.replace(b'"Id":7', b'"Id":8'))


def test_a_retry_comes_after_30_real_seconds(stack, receiver):
    stack.webhook("retry", receiver)
    receiver.status = 503
    stack.publish(event("retry", "e"))
    eventually(lambda: receiver.requests)

    receiver.status = 200

    [delivery] = stack.deliveries("retry", "delivered")
    first, second = (datetime.fromisoformat(attempt["startedAt"]) for attempt in delivery["attempts"])
    print(f" {(second - first).total_seconds()} s apart ", end="")
    assert (second - first).total_seconds() >= 30


def test_a_refused_event_is_read_and_replayed(stack):
    large = event("refused", "e", data={"Padding": "x" * 1_000_000})
    stack.publish(large)

    [refused] = eventually(lambda: stack.command("listRejected")["items"])
    assert json.loads(refused["body"]) == large
    assert "data.Id: is required" in refused["reason"]

    assert stack.command("replayRejected") == {"replayed": 1}
    [again] = eventually(lambda: stack.command("listRejected")["items"])
    assert again["messageId"] != refused["messageId"] and again["body"] == refused["body"]
    assert stack.command("traceEvent", "refused", eventId="e")["event"]["outcome"] == "refused"
    stack.command("discardRejected", messageId=again["messageId"])
    assert stack.command("listRejected")["items"] == []


def test_suspension_mail_reactivation_and_bulk_resend(aws, stack, receiver):
    webhook = stack.webhook("outage", receiver)["webhook"]["id"]
    stack.command("putMember", "outage", email="ana@example.com", manageIntegrations=True)
    receiver.status = 500
    for event_id in ("a", "b"):
        stack.publish(event("outage", event_id))
    stack.deliveries("outage", "abandoned", 2)

    def mailbox():
        with urllib.request.urlopen(f"{aws.url}/_ministack/ses/messages") as reply:
            return [mail for account in json.load(reply)["messages"].values() for mail in account]

    [mail] = eventually(mailbox)
    assert (mail["To"], mail["Subject"]) == (["ana@example.com"], "Webhook suspenso: DocumentSigned")
    assert [it["id"] for it in stack.command("listSuspended")["items"]] == [webhook]
    [notice] = stack.command("listNotifications", "outage", email="ana@example.com")["items"]
    assert stack.command("markNotificationRead", "outage", notificationId=notice["id"])["notification"]["read"]
    stack.publish(event("outage", "c"))
    stack.deliveries("outage", "held")
    assert "Reactivate" in stack.invoke({"widgetContext": {"forms": {"all": {"companyId": "outage"}}}})

    receiver.status = 200
    stack.command("reactivateWebhook", "outage", webhookId=webhook)
    job = stack.finished("outage", stack.command("resendMany", "outage", **{"from": "2020-01-01"}))

    assert (job["matched"], job["delivered"]) == (3, 3)
    assert len(receiver.requests) == 4 + 3


def test_rotating_the_key_fails_no_delivery_in_flight(aws, stack, receiver):
    secret = stack.webhook("rotation", receiver)["secret"]
    stack.publish(event("rotation", "before"))
    stack.deliveries("rotation", "delivered")

    with ThreadPoolExecutor(1) as producer:
        publishing = producer.map(lambda number: stack.publish(event("rotation", number)), range(100))
        rotations = [stack.command("rotateKey") for _ in range(2)]
        list(publishing)

    assert all(rotation["resealed"] >= 1 and rotation["cursor"] is None for rotation in rotations)
    assert {len(it["attempts"]) for it in stack.deliveries("rotation", "delivered", 101)} == {1}
    for request in receiver.requests:
        verify_forsign(secret, request.headers, request.body)
    secrets = aws.client("secretsmanager")
    [sealing] = secrets.list_secrets()["SecretList"]
    assert sorted(json.loads(secrets.get_secret_value(SecretId=sealing["ARN"])["SecretString"])) == ["1", "2", "3"]


def test_the_roles_allow_the_other_commands(aws, stack, receiver):
    webhook = {"webhookId": stack.webhook("rest", receiver)["webhook"]["id"]}
    stack.command("updateWebhook", "rest", headers={"X-Token": "token"}, **webhook)
    stack.command("regenerateSecret", "rest", **webhook)
    stack.command("sendTest", "rest", **webhook)
    [test] = stack.deliveries("rest", "delivered")
    stack.command("resendDelivery", "rest", deliveryId=test["id"])
    eventually(lambda: len(receiver.requests) == 2)
    stack.command("pauseWebhook", "rest", **webhook)
    stack.publish(event("rest", "private"))
    stack.deliveries("rest", "held")
    stack.command("putCompany", "rest", name="Rest")
    assert sum(it["failed"] for it in stack.command("getStats", "rest")["items"]) == 1
    stack.command("requeueStranded")
    for repair in ("requeueStranded", "rotateKey"):
        stack.finished(None, stack.command(repair, asJob=True))
    assert stack.finished(None, stack.command("resendAll", **{"from": "2020-01-01"}))["skipped"] == 1
    stack.command("deleteWebhook", "rest", **webhook)

    erasures = [stack.command("eraseEvent", "rest", eventId="private"), stack.command("eraseCompany", "forsign")]
    stack.finished("rest", erasures[0])
    stack.finished("forsign", erasures[1])

    assert [it["id"] for it in stack.command("listDeliveries", "rest")["items"]] == [test["id"]]
    assert stack.command("listWebhooks", "forsign")["items"] == []


def test_the_roles_allow_a_pace_a_slow_receiver_and_a_catch_up(stack, receiver):
    paced = stack.webhook("paced", receiver, perSecond=2, catchUp=True, paused=True)["webhook"]["id"]
    stack.publish(event("paced", "held"))
    stack.deliveries("paced", "held")
    stack.command("reactivateWebhook", "paced", webhookId=paced)
    receiver.delay = 3
    for _ in range(3):
        stack.webhook("slow", receiver)
    stack.publish(event("slow", "e"))
    stack.deliveries("slow", "delivered", 3)

    assert stack.webhook("slow", receiver)["webhook"]["slow"]
    assert [it["eventId"] for it in stack.deliveries("paced", "delivered")] == ["held"]


def test_the_producer_may_only_publish_and_the_operator_may_run_commands(aws, stack):
    command = {"FunctionName": stack.outputs["AdminFunctionName"], "Payload": '{"command": "help"}'}
    producer = aws.client_with(stack.outputs["ProducerPolicyArn"], "sqs")

    producer.send_message(QueueUrl=stack.outputs["EventsQueueUrl"], MessageBody=json.dumps(event("nobody", "e")))
    assert (
        b"createWebhook"
        in aws.client_with(stack.outputs["OperatorPolicyArn"], "lambda").invoke(**command)["Payload"].read()
    )
    with pytest.raises(ClientError, match="AccessDenied"):
        producer.receive_message(QueueUrl=stack.outputs["RejectedQueueUrl"])
    with pytest.raises(ClientError, match="AccessDenied"):
        aws.client_with(stack.outputs["ProducerPolicyArn"], "lambda").invoke(**command)


def test_each_narrow_policy_allows_only_its_alias(aws, stack):
    links, read = stack.outputs["LinksFunctionArn"], stack.outputs["ReadFunctionArn"]
    member = {"companyId": "narrow", "email": "ana@example.com"}
    put = {"command": "putMember", "manageIntegrations": True} | member

    def run(policy, function, command):
        client = aws.client_with(stack.outputs[policy], "lambda")
        return json.load(client.invoke(FunctionName=function, Payload=json.dumps(command))["Payload"])

    assert run("LinksPolicyArn", links, put)["member"]["manageIntegrations"]
    assert "/sign-in/" in run("LinksPolicyArn", links, {"command": "createPortalLink"} | member)["url"]
    assert run("LinksPolicyArn", links, {"command": "listDeliveries", "companyId": 1})["error"]["code"] == "forbidden"
    assert run("ReadPolicyArn", read, {"command": "listAudit", "companyId": "narrow"})["items"]
    assert run("ReadPolicyArn", read, put)["error"]["code"] == "forbidden"
    for policy, other in [("LinksPolicyArn", read), ("ReadPolicyArn", links)]:
        for function in (other, stack.outputs["AdminFunctionName"]):
            with pytest.raises(ClientError, match="AccessDenied"):
                run(policy, function, put)


def test_by_default_the_only_way_to_the_portal_is_the_http_api(aws, stack):
    """The emulator neither applies nor reports its throttle."""
    portal = {"FunctionName": stack.resource("PortalFunction")}
    api = stack.resource("PortalApi")
    stack.command("putMember", "throttled", email="ana@example.com", manageIntegrations=True)

    link = urlsplit(stack.command("createPortalLink", "throttled", email="ana@example.com")["url"])

    assert link.netloc.startswith(f"{api}.execute-api.")
    # The emulator's host for an API ends in 127.0.0.1, which no URL may, so this takes its other way to the API.
    with urllib.request.urlopen(f"{aws.url}/_aws/execute-api/{api}/$default{link.path}") as page:
        assert b"ana@example.com" in page.read()
    with pytest.raises(ClientError, match="ResourceNotFound"):
        stack.functions.get_function_url_config(**portal)


def test_a_domain_takes_over_from_the_function_url(aws):
    """The emulator neither throttles nor serves TLS."""
    certificate = aws.client("acm").request_certificate(DomainName="hooks.example.com")["CertificateArn"]
    domain = {"PortalDomain": "hooks.example.com", "PortalCertificateArn": certificate, "ClosePortalUrl": "true"}
    stack = aws.deploy("domain", **domain)
    stack.command("putMember", 1, email="ana@example.com", manageIntegrations=True)

    link = stack.command("createPortalLink", 1, email="ana@example.com")["url"]

    assert link.startswith("https://hooks.example.com/sign-in/") and stack.outputs["PortalDomainTarget"]
    routed = urllib.request.Request(aws.url + urlsplit(link).path, headers={"Host": "hooks.example.com"})
    with urllib.request.urlopen(routed) as page:
        assert b"ana@example.com" in page.read()
    with pytest.raises(ClientError, match="ResourceNotFound"):
        stack.functions.get_function_url_config(FunctionName=stack.resource("PortalFunction"))


def test_a_second_stack_shares_the_account_and_holds_its_messages_while_sending_is_paused(aws, stack, receiver):
    second = aws.deploy("second", SendingPaused="true", Portal="false")
    assert "PortalUrl" not in second.outputs
    assert (
        second.invoke({"command": "createPortalLink", "companyId": 1, "email": "a@b.c"})["error"]["code"] == "conflict"
    )
    second.webhook("twin", receiver, name="second")
    stack.webhook("twin", receiver, name="first")

    second.publish(event("twin", "waits"))
    second.deliveries("twin", "pending")
    stack.publish(event("twin", "goes"))
    stack.deliveries("twin", "delivered")
    assert len(receiver.requests) == 1

    aws.change("second", SendingPaused="false")
    assert [it["eventId"] for it in second.deliveries("twin", "delivered")] == ["waits"]


def test_the_program_reaches_a_deployed_stack(aws, stack, receiver):
    def pombo(*arguments):
        environment = os.environ | {"AWS_ENDPOINT_URL": aws.url}
        return subprocess.run([POMBO, *arguments], env=environment, check=True, capture_output=True, text=True).stdout

    admin = ["--function", stack.outputs["AdminFunctionName"], "--company", "program"]
    on_aws = "https://sqs.us-east-1.amazonaws.com" + urlsplit(stack.outputs["EventsQueueUrl"]).path

    assert "whsec_" in pombo("admin", "createWebhook", f"url={receiver.url}", "eventType=FormFilled", *admin)
    pombo("publish", "--sample", "FormFilled", "--company", "program", "--queue-url", on_aws)

    eventually(lambda: "delivered" in pombo("admin", "listDeliveries", *admin))
