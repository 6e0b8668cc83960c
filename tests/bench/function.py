"""One function's process, behind the Lambda Runtime API."""

import json
import queue
import re
import subprocess
import tempfile
import time
from pathlib import Path

from servers import Handler, Json, Server


class Function:
    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self.events: queue.Queue[bytes] = queue.Queue()
        self.replies: queue.Queue[tuple[str, bytes]] = queue.Queue()
        function = self

        class RuntimeApi(Handler):
            def do_GET(self) -> None:
                event = function.events.get()
                headers = {
                    "Lambda-Runtime-Aws-Request-Id": "request",
                    "Lambda-Runtime-Deadline-Ms": str(int(time.time() + 100) * 1000),
                    "Lambda-Runtime-Invoked-Function-Arn": "arn:aws:lambda:us-east-1:000000000000:function:bench",
                    "Content-Type": "application/json",
                }
                self.answer(200, event, headers)

            def do_POST(self) -> None:
                body = self.body()
                self.answer(202)
                function.replies.put((self.path, body))

        self.api = Server(RuntimeApi)
        runtime = {
            "AWS_LAMBDA_RUNTIME_API": self.api.address,
            "AWS_LAMBDA_FUNCTION_NAME": "bench",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "256",
            "AWS_LAMBDA_FUNCTION_VERSION": "1",
            "_HANDLER": command[-1],
        }
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.started = time.perf_counter()
        self.process = subprocess.Popen(command, env=environment | runtime, stdout=self.log, cwd=Path(__file__).parent)

    def invoke(self, event: Json) -> Json:
        self.events.put(json.dumps(event).encode())
        path, body = self.replies.get(timeout=120)
        assert path.endswith("/response"), body
        reply: Json = json.loads(body)
        return reply

    def handle(self, batch: Json) -> None:
        if self.invoke(batch) != {"batchItemFailures": []}:
            self.log.seek(0)
            raise RuntimeError(f"records failed: {self.log.read()[-2000:].decode()}")

    def log_bytes(self) -> int:
        return Path(f"/proc/self/fd/{self.log.fileno()}").stat().st_size

    def log_lines(self) -> int:
        return Path(f"/proc/self/fd/{self.log.fileno()}").read_bytes().count(b"\n")

    def peak_rss_mb(self) -> float:
        [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        return int(kilobytes) / 1024

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    """Of all its threads, to the nanosecond. The clock's id is what clock_getcpuclockid would give."""
    return time.clock_gettime(~process.pid << 3 | 2)
