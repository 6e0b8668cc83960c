"""TLS failures that only OpenSSL's server can stage."""

import subprocess

import pytest
import trustme
from support import Dev, eventually, free_port


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["-tls1_2", "-cipher", "ECDHE-ECDSA-AES128-SHA"], "ECDHE with AES-GCM"),
        (["-tls1_1", "-cipher", "DEFAULT@SECLEVEL=0"], "TLS 1.2 or newer"),
        (["-Verify", "1"], "requires a client certificate"),
        (["-tls1_2"], "renegotiation"),
    ],
)
def test_a_server_that_cannot_be_reached_gets_the_right_advice(tmp_path, options, advice):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    command = ["openssl", "s_server", "-accept", f"127.0.0.1:{port}", "-cert", tmp_path / "server.pem", *options]

    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server,
        Dev(tmp_path / "data", SSL_CERT_FILE=tmp_path / "authority.pem") as dev,
    ):
        try:
            assert any(b"ACCEPT" in line for line in server.stdout)
            webhook = dev.command("createWebhook", url=f"https://127.0.0.1:{port}/", eventType="a.b")["webhook"]
            test = dev.command("sendTest", webhookId=webhook["id"])["delivery"]
            if advice == "renegotiation":
                assert any(line.startswith(b"POST") for line in server.stdout)
                server.stdin.write(b"R\n")
            [attempt] = eventually(lambda: dev.command("getDelivery", deliveryId=test["id"])["delivery"]["attempts"])
        finally:
            server.kill()

    assert attempt["error"]["kind"] == "tls" and advice in attempt["error"]["message"]
