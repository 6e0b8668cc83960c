"""A webhook receiver with no packages. Run it as: SECRET=whsec_... SIGNING=forsign python3 receiver.py"""

# snippet: imports
import base64
import hmac
import time
from email.message import Message

# end
# isort: split
import json
import os
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


# snippet: forsign
def verify_forsign(secret: str, headers: Message, raw_body: bytes) -> bool:
    expected = "sha256=" + hmac.digest(secret.encode(), raw_body, "sha256").hex()
    matches = hmac.compare_digest(expected.encode(), headers.get("X-ForSign-Signature", "").encode())
    # This timestamp is not signed, so it does not stop a replay. Drop repeats as well.
    seconds = headers.get("X-ForSign-Timestamp", "")
    return matches and seconds.isdecimal() and abs(time.time() - float(seconds)) <= 300


# end
# snippet: xsign
def verify_xsign(secret: str, headers: Message, raw_body: bytes) -> bool:
    millis = headers.get("X-Sign-Timestamp", "")
    expected = "sha256=" + hmac.digest(secret.encode(), f"{millis}.".encode() + raw_body, "sha256").hex()
    matches = hmac.compare_digest(expected.encode(), headers.get("X-Sign-Signature", "").encode())
    return matches and millis.isdecimal() and abs(time.time() - float(millis) / 1000) <= 300


# end
# snippet: standard
def verify_standard(secret: str, headers: Message, raw_body: bytes) -> bool:
    key, seconds = base64.b64decode(secret.removeprefix("whsec_") + "=="), headers.get("Webhook-Timestamp", "")
    signed = f"{headers.get('Webhook-Id')}.{seconds}.".encode() + raw_body
    expected = b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256"))
    # There are several while a secret is being replaced.
    matches = any(hmac.compare_digest(expected, it) for it in headers.get("Webhook-Signature", "").encode().split())
    return matches and seconds.isdecimal() and abs(time.time() - float(seconds)) <= 300


# end
VERIFY = {"forsign": verify_forsign, "xsign": verify_xsign, "standard": verify_standard}[os.environ["SIGNING"]]
# In production, keep the inbox and the ids in your database: Pombo does not send again after a 2xx.
inbox: queue.Queue[tuple[str, bytes]] = queue.Queue()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        raw_body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        verified = VERIFY(os.environ["SECRET"], self.headers, raw_body)
        if verified:
            inbox.put((self.headers["Webhook-Id"], raw_body))
        self.send_response(204 if verified else 401)
        self.end_headers()


def work() -> None:
    seen: set[str] = set()
    while True:
        delivery_id, raw_body = inbox.get()
        if delivery_id not in seen:
            seen.add(delivery_id)
            print("handled", delivery_id, json.loads(raw_body), flush=True)


threading.Thread(target=work, daemon=True).start()
ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", 8000))), Receiver).serve_forever()
