"""The manual's recipes, checked by the libraries that receivers use, and the other ways into the events queue."""

import base64
import hmac
import json
import re

import gidgethub.sansio
import pytest
import stripe
import svix.webhooks
import yaml
from support import ROOT, Dev, eventually

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
DATA = {"id": "evt_1", "object": "event", "total": 1200, "name": "João"}
PAGE = (ROOT / "docs/moving-in.md").read_text()
RECIPES = dict(re.findall(r"^(\w+):\n\n```json\n(.*?)```", PAGE, re.M | re.S))
STRIPE_STYLE, SVIX_STYLE = (yaml.safe_load(block) for block in re.findall(r"```yaml\n(.*?)```", PAGE, re.S))
SETTINGS = (ROOT / "docs/settings.md").read_text()
VARIABLES = {parameter: name for name, parameter in re.findall(r"^\| `(POMBO_\w+)` \| `(\w+)`", SETTINGS, re.M)}


def verify_stripe(headers, body, secret):
    assert stripe.Webhook.construct_event(body, headers["stripe-signature"], secret).id == "evt_1"


def verify_github(headers, body, secret):
    assert gidgethub.sansio.Event.from_http(headers, body, secret=secret).event == "orders/create"


def verify_shopify(headers, body, secret):
    if base64.b64decode(headers["x-shopify-hmac-sha256"]) != hmac.digest(secret.encode(), body, "sha256"):
        raise ValueError("wrong signature")


def verify_svix(headers, body, secret):
    svix.webhooks.Webhook(secret).verify(body, {name: headers[name] for name in headers if "webhook" not in name})


def with_recipe(service):
    return STRIPE_STYLE | {"SigningScheme": RECIPES[service]}


@pytest.mark.parametrize(
    ("parameters", "verify", "rejection"),
    [
        (STRIPE_STYLE, verify_stripe, stripe.SignatureVerificationError),
        (with_recipe("GitHub"), verify_github, gidgethub.ValidationFailure),
        (with_recipe("Shopify"), verify_shopify, ValueError),
        (SVIX_STYLE, verify_svix, svix.webhooks.WebhookVerificationError),
    ],
)
def test_a_recipes_request_is_verified_unchanged(tmp_path, receiver, parameters, verify, rejection):
    with Dev(tmp_path, **{VARIABLES[name]: value for name, value in parameters.items()}) as dev:
        dev.command("putEventType", name="orders/create")
        dev.command("createWebhook", url=receiver.url, eventTypes=["*"], secret=SECRET)
        dev.publish({"companyId": 42, "type": "orders/create", "data": DATA})
        [request] = eventually(lambda: receiver.requests)

    assert json.loads(request.body) == DATA
    verify(request.headers, request.body, SECRET)
    with pytest.raises(rejection):
        verify(request.headers, request.body.replace(b"1200", b"1201"), SECRET)


@pytest.fixture(scope="module")
def topic(aws):
    return aws.client("sns").create_topic(Name="listed")["TopicArn"]


@pytest.fixture(scope="module")
def stack(aws, topic):
    rule = aws.client("events").put_rule(Name="listed", EventPattern='{"source": ["shop"]}')["RuleArn"]
    senders = {"EventTopicArns": topic, "EventRuleArns": rule, "ProducerPrincipals": "111122223333"}
    return aws.deploy("ways-in", IdField="/orderEventId", OperatorCompany="us", RetrySchedule="none", **senders)


def test_a_listed_topics_message_is_delivered_and_anothers_is_not(aws, stack, topic, receiver):
    sns = aws.client("sns")
    stack.webhook("sns", receiver, eventType="*")

    for arn in (sns.create_topic(Name="stranger")["TopicArn"], topic):
        sns.subscribe(TopicArn=arn, Protocol="sqs", Endpoint=stack.outputs["EventsQueueArn"])
        cloud_event = {"specversion": "1.0", "source": "/shop", "id": arn, "type": "order.paid", "companyid": "sns"}
        sns.publish(TopicArn=arn, Message=json.dumps(cloud_event | {"data": DATA}))

    assert [it["eventId"] for it in stack.deliveries("sns", "delivered")] == [topic]
    assert [json.loads(request.body)["data"] for request in receiver.requests] == [DATA]


def test_a_rules_event_is_delivered_once_though_its_producer_retries(aws, stack, receiver):
    events = aws.client("events")
    events.put_targets(Rule="listed", Targets=[{"Id": "pombo", "Arn": stack.outputs["EventsQueueArn"]}])
    stack.command("putEventType", name="Order_Placed", schema={"required": ["orderEventId"]})
    stack.webhook("rule", receiver, eventType="Order_Placed")

    for own_id in ("first", "first", "second"):
        detail = json.dumps({"companyId": "rule", "orderEventId": own_id})
        events.put_events(Entries=[{"Source": "shop", "DetailType": "Order Placed", "Detail": detail}])

    assert sorted(it["eventId"] for it in stack.deliveries("rule", "delivered", 2)) == ["first", "second"]
    assert stack.command("removeEventType", name="Order_Placed")["eventType"]["name"] == "Order_Placed"


def test_the_roles_allow_pombos_own_events(stack, receiver):
    stack.webhook("us", receiver, eventType="pombo.*")
    broken = stack.webhook("them", receiver, url=receiver.url.replace("http", "https"), uid="one", paused=True)
    stack.command("reactivateWebhook", "them", webhookId=broken["webhook"]["id"])
    stack.publish({"companyId": "them", "type": "DocumentSigned", "data": {"Id": 7}})
    stack.deliveries("them", "abandoned")
    stack.invoke({}, function=stack.resource("SuspendCheckFunction"))

    told = {it["eventType"] for it in stack.deliveries("us", "delivered", 2)}
    assert told == {"pombo.webhook.reactivated", "pombo.delivery.abandoned"}
    assert "them" in [it["id"] for it in stack.command("listCompanies")["items"]]
