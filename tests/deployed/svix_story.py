"""Drives every route with whichever `svix` library is installed, whose models check each reply.

Arguments: the library's expected version, the server's URL and a token.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from importlib.metadata import version

from support import Receiver, eventually
from svix import api, models
from svix.exceptions import HttpError, HTTPValidationError
from svix.webhooks import Webhook

expected_version, url, token = sys.argv[1:]
assert version("svix") == expected_version
IS_OLD = expected_version.startswith("1.")
TYPES = "filter_types" if IS_OLD else "event_types"
PACE = "rate_limit" if IS_OLD else "throttle_rate"
SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
APP = f"acme-{expected_version}"
TYPE = "invoice_paid_" + expected_version[0]

svix = api.Svix(token, api.SvixOptions(server_url=url))
receiver = Receiver()
start = datetime.now(UTC)


def put(resource):
    return resource.update if IS_OLD else resource.upsert


def error_of(call, *arguments):
    try:
        call(*arguments)
    except (HttpError, HTTPValidationError) as error:
        return error
    raise AssertionError(f"{call} succeeded")


def send(event_id=None, key=None, **fields):
    message = api.MessageIn(event_type=TYPE, payload={"name": "João"}, event_id=event_id, **fields)
    return svix.message.create(APP, message, api.MessageCreateOptions(idempotency_key=key))


def attempts(message, count):
    def listed():
        found = svix.message_attempt.list_by_msg(APP, message.id).data
        return len(found) >= count and found

    return eventually(listed)


def applications():
    app = svix.application.create(api.ApplicationIn(name="Acme", uid=APP, metadata={"plan": "gold"}))
    assert svix.application.get(app.id) == svix.application.get(APP) == app
    assert svix.application.get_or_create(api.ApplicationIn(name="Other", uid=APP)) == app
    assert error_of(svix.application.create, api.ApplicationIn(name="Other", uid=APP)).status_code == 409
    assert svix.application.patch(APP, api.ApplicationPatch(name="Acme Ltd")).metadata == {"plan": "gold"}
    assert put(svix.application)(APP, api.ApplicationIn(name="Acme", uid=APP)).metadata == {}

    other = svix.application.create(api.ApplicationIn(name="No uid"))
    first = svix.application.list(api.ApplicationListOptions(limit=1))
    rest = svix.application.list(api.ApplicationListOptions(limit=250, iterator=first.iterator))
    assert other.uid is None and not first.done and rest.done
    assert {app.id, other.id} <= {it.id for it in first.data + rest.data}
    svix.application.delete(other.id)
    assert error_of(svix.application.get, other.id).code == "not_found"


def event_types():
    schemas = {"1": {"type": "object", "required": ["absent"]}}
    new = api.EventTypeIn(name=TYPE, description="Paid.", schemas=schemas)
    assert svix.event_type.create(new) == svix.event_type.get(TYPE)
    assert error_of(svix.event_type.create, new).status_code == 409
    assert svix.event_type.patch(TYPE, api.EventTypePatch(description="Paid in full.")).schemas == schemas
    assert schemas in [it.schemas for it in svix.event_type.list(api.EventTypeListOptions(with_content=True)).data]

    whole = (models.EventTypeUpdate if IS_OLD else models.EventTypeUpsertIn)(description="Soon gone.")
    assert put(svix.event_type)("old.type", whole).description == "Soon gone."
    svix.event_type.delete("old.type")
    assert "old.type" not in [it.name for it in svix.event_type.list().data]
    assert "old.type" in [it.name for it in svix.event_type.list(api.EventTypeListOptions(include_archived=True)).data]
    svix.event_type.delete("old.type", api.EventTypeDeleteOptions(expunge=True))
    assert error_of(svix.event_type.get, "old.type").status_code == 404


def endpoints():
    fields = {TYPES: [TYPE], PACE: 5, "channels": ["north"], "metadata": {"team": "a"}, "description": "Old"}
    made = svix.endpoint.create(APP, api.EndpointIn(url=receiver.url, uid="main", secret=SECRET, **fields))
    assert {name: getattr(made, name) for name in fields} == fields
    assert svix.endpoint.get(APP, "main") == svix.endpoint.get(APP, made.id) == made
    assert svix.endpoint.patch(APP, "main", api.EndpointPatch(disabled=True)).channels == ["north"]

    whole = (models.EndpointUpdate if IS_OLD else models.EndpointUpsertIn)(url=receiver.url, uid="main")
    replaced = put(svix.endpoint)(APP, made.id, whole)
    assert [getattr(replaced, name) for name in [*fields, "disabled"]] == [None, None, None, {}, "", False]

    other = svix.endpoint.create(APP, api.EndpointIn(url=receiver.url))
    ascending = api.EndpointListOptions(order=models.Ordering.ASCENDING)
    assert [it.id for it in svix.endpoint.list(APP, ascending).data] == [made.id, other.id]
    svix.endpoint.delete(APP, other.id)
    assert [it.id for it in svix.endpoint.list(APP).data] == [made.id]
    assert error_of(svix.endpoint.create, APP, api.EndpointIn(url="nonsense")).detail[0].loc == ["body", "url"]


def headers():
    replace = svix.endpoint.update_headers if IS_OLD else svix.endpoint.set_headers
    replace(APP, "main", api.EndpointHeadersIn(headers={"X-Gone": "1"}))
    replace(APP, "main", api.EndpointHeadersIn(headers={"Authorization": "Bearer abc", "X-Old": "1"}))
    svix.endpoint.patch_headers(APP, "main", api.EndpointHeadersPatchIn(headers={"X-A": "1"}, delete_headers=["x-old"]))
    shown = svix.endpoint.get_headers(APP, "main")
    assert (shown.headers, shown.sensitive) == ({"X-A": "1"}, ["Authorization"])


def messages():
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: send(key="once", channels=["north"]), range(2))
    assert first == second == svix.message.get(APP, first.id)
    [attempt] = attempts(first, 1)
    [request] = receiver.requests
    Webhook(SECRET).verify(request.body, request.headers)
    assert (json.loads(request.body), request.headers["svix-id"]) == ({"name": "João"}, first.id)
    assert (attempt.status, attempt.endpoint_id) == (models.MessageStatus.SUCCESS, svix.endpoint.get(APP, "main").id)

    svix.endpoint.rotate_secret(APP, "main", api.EndpointSecretRotateIn())
    named = send("inv-1")
    attempts(named, 1)
    new_secret = svix.endpoint.get_secret(APP, "main").key
    assert new_secret != SECRET
    for secret in (SECRET, new_secret):
        Webhook(secret).verify(receiver.requests[-1].body, receiver.requests[-1].headers)

    assert error_of(send, "inv-1").status_code == 409
    assert svix.message.get(APP, "inv-1").event_id == "inv-1"
    assert [it.id for it in svix.message.list(APP, api.MessageListOptions(after=start)).data] == [named.id, first.id]
    assert svix.message.list(APP, api.MessageListOptions(channel="north", event_types=[TYPE])).data == [first]
    assert error_of(lambda: send(tags=["a"])).detail[0].loc == ["body", "tags"]
    assert error_of(svix.endpoint.get_stats, APP, "main").code == "not_supported"

    attempts(send("ação 1"), 1)
    Webhook(new_secret).verify(receiver.requests[-1].body, receiver.requests[-1].headers)

    svix.message_attempt.resend(APP, named.id, "main")
    assert attempts(named, 2)[0].trigger_type == models.MessageAttemptTriggerType.MANUAL


def recovery():
    receiver.status = 503
    failed = send()
    attempts(failed, 1)
    only_failed = api.MessageAttemptListByEndpointOptions(status=models.MessageStatus.FAIL)
    assert {it.msg_id for it in svix.message_attempt.list_by_endpoint(APP, "main", only_failed).data} == {failed.id}
    receiver.status = 200
    assert svix.endpoint.recover(APP, "main", api.RecoverIn(since=start)).status == "running"
    eventually(lambda: attempts(failed, 2)[0].response_status_code == 200)

    late = svix.endpoint.create(APP, api.EndpointIn(url=receiver.url, channels=["north"]))
    assert svix.endpoint.replay_missing(APP, late.id, api.ReplayIn(since=start)).task == "endpoint.replay"
    eventually(lambda: svix.message_attempt.list_by_endpoint(APP, late.id).data)


def portal():
    wanted = api.AppPortalAccessIn(expiry=3600, read_only=True, application=api.ApplicationIn(name="New"))
    access = svix.authentication.app_portal_access(APP + "-new", wanted)
    assert access.url.endswith("/sign-in/" + access.token)
    assert svix.application.get(APP + "-new").name == "New"


for chapter in (applications, event_types, endpoints, headers, messages, recovery, portal):
    chapter()
