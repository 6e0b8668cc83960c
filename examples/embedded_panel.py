"""A page of your product with the panel in a frame, and its backend.

Run it as: FUNCTION=<the stack's LinksFunctionArn> python3 embedded_panel.py
The stack needs POMBO_EMBED_ORIGINS=http://localhost:3000. For `pombo dev`, set FUNCTION=admin:links and
AWS_ENDPOINT_URL=http://127.0.0.1:4780.
"""

import html
import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import boto3

functions = boto3.client("lambda")
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Settings</title>
<h1>Settings</h1>
<iframe src="{link}" title="Webhooks" allow="clipboard-write" style="width: 100%; height: 85vh; border: 0"></iframe>
"""


def run(command: str, **arguments: object) -> dict[str, Any]:
    answer = functions.invoke(FunctionName=os.environ["FUNCTION"], Payload=json.dumps({"command": command} | arguments))
    reply: dict[str, Any] = json.load(answer["Payload"])
    if "error" in reply or "FunctionError" in answer:
        raise RuntimeError(f"{command} failed: {reply}")
    return reply


class Settings(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path != "/":
            return self.send_error(404)
        # Take these from your own session, never from the request.
        who = {"companyId": 42, "email": "ana@example.com"}
        run("putMember", **who, manageIntegrations=True)
        # The frame is light, like this page. `theme="dark"` or `"auto"` would suit a page that is not.
        link = run("createPortalLink", **who, embed=True, page="/webhooks", language="en")["url"]

        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        # A link works once, so each view needs a new one.
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(PAGE.format(link=html.escape(link)).encode())


ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", 3000))), Settings).serve_forever()
