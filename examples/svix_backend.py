"""A backend that knows only the `svix` library, and a customer's server that has an outage.

Start the stack as: POMBO_SVIX_API=true pombo dev
Then run this as: SVIX_SERVER_URL=<its URL> SVIX_AUTH_TOKEN=<its token> python3 svix_backend.py
"""

import os
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from svix.api import ApplicationIn, AppPortalAccessIn, EndpointIn, MessageIn, RecoverIn, Svix, SvixOptions
from svix.webhooks import Webhook

svix = Svix(os.environ["SVIX_AUTH_TOKEN"], SvixOptions(server_url=os.environ["SVIX_SERVER_URL"]))
is_down = threading.Event()


class CustomersServer(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        Webhook(secret).verify(body, dict(self.headers))
        self.send_response(503 if is_down.is_set() else 204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def print_attempts(message_id: str, count: int) -> None:
    """Waits until a message has had that many attempts, and prints their statuses, oldest first."""
    for _ in range(300):
        attempts = svix.message_attempt.list_by_msg(app.id, message_id).data
        if len(attempts) >= count:
            print("  attempts:", [attempt.response_status_code for attempt in reversed(attempts)])
            return
        time.sleep(0.2)
    raise TimeoutError(f"{message_id} has not had {count} attempts")


server = ThreadingHTTPServer(("127.0.0.1", 0), CustomersServer)
threading.Thread(target=server.serve_forever, daemon=True).start()

app = svix.application.get_or_create(ApplicationIn(name="Acme", uid="42"))
endpoint = svix.endpoint.create(app.id, EndpointIn(url=f"http://127.0.0.1:{server.server_port}/hook"))
secret = svix.endpoint.get_secret(app.id, endpoint.id).key
invoice = MessageIn(event_type="invoice.paid", payload={"total": 1200})

print("An invoice is paid.")
print_attempts(svix.message.create(app.id, invoice).id, 1)

print("Another is paid while the customer's server is down.")
outage_start = datetime.now(UTC)
is_down.set()
missed = svix.message.create(app.id, invoice)
print_attempts(missed.id, 1)

print("The server is back, and the backend recovers the outage.")
is_down.clear()
svix.endpoint.recover(app.id, endpoint.id, RecoverIn(since=outage_start))
print_attempts(missed.id, 2)

print("The customer's portal:", svix.authentication.app_portal_access(app.id, AppPortalAccessIn()).url)
