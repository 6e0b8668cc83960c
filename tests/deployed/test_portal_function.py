"""The built portal binary under its own role, given Function URL payloads as Lambda writes them."""

import base64
import json
import re
from urllib.parse import urlencode, urlsplit

from support import ROOT


def request(stack, method, path, *, cookies=(), form=None, headers=None, body=None, query=""):
    payload = json.loads((ROOT / "infra/events/portal.json").read_text())
    payload |= {"rawPath": path, "rawQueryString": query, "cookies": list(cookies), "body": body}
    payload["requestContext"]["http"] |= {"method": method, "path": path}
    payload["headers"] |= headers or {}
    if form is not None:
        payload |= {"body": base64.b64encode(urlencode(form).encode()).decode(), "isBase64Encoded": True}
    reply = stack.invoke(payload, function=stack.resource("PortalFunction"))
    assert "set-cookie" not in reply["headers"]
    if reply["isBase64Encoded"]:
        reply["body"] = base64.b64decode(reply["body"]).decode()
    return reply


def test_a_link_becomes_a_cookie_that_posts_forms(stack, receiver):
    stack.command("putMember", "panel", email="ana@example.com", manageIntegrations=True)
    link = stack.command("createPortalLink", "panel", email="ana@example.com")["url"]
    assert link.startswith(stack.outputs["PortalUrl"])

    [cookie] = request(stack, "POST", urlsplit(link).path, form={})["cookies"]
    cookies = ["unrelated=1", cookie.split(";")[0]]
    csrf = re.search(r'name="csrf" value="(\w+)"', request(stack, "GET", "/webhooks", cookies=cookies)["body"])[1]
    form = {"csrf": csrf, "url": receiver.url, "eventType": "FormFilled", "name": "Ação"}
    created = request(stack, "POST", "/webhooks/new", cookies=cookies, form=form)

    assert "HttpOnly" in cookie and "whsec_" in created["body"]
    assert [it["name"] for it in stack.command("listWebhooks", "panel")["items"]] == ["Ação"]
    assert request(stack, "GET", "/webhooks")["statusCode"] == 401


def test_its_role_allows_what_the_api_does(stack, receiver):
    headers = {"authorization": "Bearer " + stack.command("createApiKey", "api", name="test")["key"]}

    def call(method, path, body=None, query=""):
        reply = request(stack, method, "/v1" + path, headers=headers, body=json.dumps(body), query=query)
        assert reply["statusCode"] < 300, reply
        return json.loads(reply["body"])

    webhook = call("POST", "/webhooks", {"url": receiver.url, "eventType": "a.b"})["webhook"]["id"]
    test = call("POST", f"/webhooks/{webhook}/test")["delivery"]["id"]
    stack.deliveries("api", "delivered")
    call("POST", f"/deliveries/{test}/resend")
    assert call("GET", f"/deliveries/{test}")["body"] == receiver.requests[0].body.decode()
    assert call("GET", "/deliveries", query="status=error&limit=5")["items"] == []
    stack.finished("api", call("POST", "/jobs", {"from": "2020-01-01"}))
    assert call("GET", "/stats")["items"] and call("GET", "/audit")["items"] and call("GET", "/jobs")["items"]
    assert call("DELETE", f"/webhooks/{webhook}")["webhook"]["status"] == "deleted"
