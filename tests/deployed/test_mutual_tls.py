"""Mutual TLS and private authorities against OpenSSL's server, with files made as a customer makes them."""

import json
import re
import subprocess
import uuid

import pytest
from support import POMBO, Dev, eventually, free_port

# Each command writes key.pem, whose first line then has this label.
KEYS = {
    "RSA in PKCS#1": ("openssl genrsa -traditional -out key.pem 2048", "BEGIN RSA PRIVATE KEY"),
    "RSA in PKCS#8": ("openssl genrsa -out key.pem 2048", "BEGIN PRIVATE KEY"),
    "P-256 in SEC1": ("openssl ecparam -genkey -name prime256v1 -out key.pem", "BEGIN EC PRIVATE KEY"),
    "P-521 in SEC1": ("openssl ecparam -genkey -name secp521r1 -noout -out key.pem", "BEGIN EC PRIVATE KEY"),
    "P-384 in PKCS#8": (
        "openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-384 -out key.pem",
        "BEGIN PRIVATE KEY",
    ),
    "Ed25519": ("openssl genpkey -algorithm ed25519 -out key.pem", "BEGIN PRIVATE KEY"),
}
P256, _ = KEYS["P-256 in SEC1"]
FOR_CLIENT, FOR_SERVER = "extendedKeyUsage=clientAuth", "subjectAltName=IP:127.0.0.1"


class Party:
    """A folder with key.pem and cert.pem. With no issuer, the certificate is self-signed."""

    def __init__(self, parent, name, issuer=None, key=P256, extension="", days=90):
        self.folder = parent / uuid.uuid4().hex
        self.folder.mkdir()
        self.run(key)
        request = f"openssl req -new -key key.pem -subj /CN={name}"
        if issuer is None:
            self.run(f"{request} -x509 -days {days} -out cert.pem" + (extension and f" -addext {extension}"))
        else:
            signer = f"-CA {issuer.folder}/cert.pem -CAkey {issuer.folder}/key.pem"
            extensions = extension and f"-extfile <(echo {extension})"
            self.run(f"{request} | openssl x509 -req {signer} {extensions} -days {days} -out cert.pem")

    def run(self, command, typed=""):
        """With no terminal, so that a passphrase is read from `typed`."""
        options = {"cwd": self.folder, "capture_output": True, "text": True, "start_new_session": True}
        ran = subprocess.run(["bash", "-c", command], input=typed, check=False, **options)
        assert ran.returncode == 0, ran
        return ran.stdout

    def read(self, name="cert.pem"):
        return (self.folder / name).read_text(errors="replace")

    def pair(self):
        return {"certificate": self.read(), "privateKey": self.read("key.pem")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("certificates")


@pytest.fixture(scope="module")
def root(folder):
    return Party(folder, "root")


@pytest.fixture(scope="module")
def dev(folder):
    with Dev(folder / "data") as dev:
        yield dev


@pytest.fixture(scope="module")
def attempt(dev, folder, root):
    """Sends a test to a server that requires a certificate from the root, and returns the attempt."""
    usual_server = Party(folder, "server", root, extension=FOR_SERVER)

    def send(pair, *options, server=usual_server, authority=root):
        port = free_port()
        command = ["openssl", "s_server", "-accept", f"127.0.0.1:{port}", "-cert", "cert.pem", "-key", "key.pem"]
        command += ["-CAfile", root.folder / "cert.pem", "-Verify", "3", "-verify_return_error", "-naccept", "1"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen([*command, *options], cwd=server.folder, **pipes) as process:
            try:
                assert any(b"ACCEPT" in line for line in process.stdout)
                proofs = {"clientCertificate": pair, "trustedAuthority": authority and authority.read()}
                webhook = dev.command("createWebhook", url=f"https://127.0.0.1:{port}/", eventType="a.b", **proofs)
                test = dev.command("sendTest", webhookId=webhook["webhook"]["id"])["delivery"]
                if any(line.startswith(b"POST") for line in process.stdout):
                    process.stdin.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
                return eventually(lambda: dev.command("getDelivery", deliveryId=test["id"])["delivery"]["attempts"])[0]
            finally:
                process.kill()

    return send


def refusal(dev, pair):
    details = {"url": "https://127.0.0.1:1/", "eventType": "a.b", "clientCertificate": pair}
    return dev.reply("createWebhook", **details)["error"]["message"]


@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
@pytest.mark.parametrize("kind", KEYS)
def test_each_kind_of_key_is_let_in(folder, root, attempt, kind, version):
    command, label = KEYS[kind]
    client = Party(folder, "client", root, command, FOR_CLIENT)
    assert label in client.read("key.pem")

    # In TLS 1.2, OpenSSL takes only a curve that the client also offers for the key exchange.
    expected = None if (kind, version) == ("P-521 in SEC1", "-tls1_2") else 200
    assert attempt(client.pair(), version)["statusCode"] == expected


@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
def test_a_certificate_of_version_1_is_let_in(dev, folder, root, attempt, version):
    # OpenSSL 3.2 and later make version 3 unless they are told otherwise.
    client = Party(folder, "client", root)
    if "Version: 1" not in client.run("openssl x509 -in cert.pem -text"):
        signer = f"-CA {root.folder}/cert.pem -CAkey {root.folder}/key.pem"
        client.run(f"openssl req -x509v1 -config /dev/null -key key.pem -subj /CN=client {signer} -out cert.pem")
    assert "Version: 1" in client.run("openssl x509 -in cert.pem -text")

    assert attempt(client.pair(), version)["statusCode"] == 200
    assert "not the first certificate's key" in refusal(dev, client.pair() | {"privateKey": root.read("key.pem")})


@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
def test_a_chain_is_sent_and_without_it_the_server_refuses(folder, root, attempt, version):
    middle = Party(folder, "middle", root, extension="basicConstraints=critical,CA:true")
    client = Party(folder, "client", middle, extension=FOR_CLIENT)
    chain = client.pair() | {"certificate": client.read() + middle.read()}

    assert attempt(chain, version)["statusCode"] == 200
    assert "refused the client certificate" in attempt(client.pair(), version)["error"]["message"]
    assert "requires a client certificate" in attempt(None, version)["error"]["message"]


def test_only_the_webhooks_authority_is_trusted_and_only_for_its_names(folder, root, attempt):
    pair = Party(folder, "client", root, extension=FOR_CLIENT).pair()
    self_signed = Party(folder, "server", extension=FOR_SERVER)
    misnamed = Party(folder, "server", root, extension="subjectAltName=DNS:other.test")

    assert attempt(pair, server=self_signed, authority=self_signed)["statusCode"] == 200
    assert "not from this webhook's trusted authority" in attempt(pair, server=self_signed)["error"]["message"]
    assert "is not trusted" in attempt(pair, authority=None)["error"]["message"]
    assert "for another name" in attempt(pair, server=misnamed)["error"]["message"]


@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
def test_a_server_whose_certificate_names_no_host_is_told_so(folder, root, attempt, version):
    pair = Party(folder, "client", root, extension=FOR_CLIENT).pair()
    plain = Party(folder, "127.0.0.1", root)

    assert "Issue one that covers the host" in attempt(pair, version, server=plain)["error"]["message"]


PFX = "openssl pkcs12 -export -in cert.pem -inkey key.pem -passout pass:open -out cert.pfx"
ENCRYPT = "openssl pkey -in key.pem -aes256 -passout pass:open -out locked {} && mv locked key.pem"


@pytest.mark.parametrize(
    ("field", "make", "given", "converted"),
    [
        ("certificate", "openssl x509 -in cert.pem -outform der -out cert.cer", "cert.cer", None),
        ("certificate", PFX, "cert.pfx", None),
        ("privateKey", PFX, "cert.pfx", None),
        ("privateKey", "openssl pkey -in key.pem -outform der -out key.der", "key.der", None),
        ("privateKey", ENCRYPT.format(""), "key.pem", "plain.pem"),
        ("privateKey", ENCRYPT.format("-traditional"), "key.pem", "plain.pem"),
        ("privateKey", "cp key.pem key && chmod 600 key && ssh-keygen -p -N '' -f key", "key", "key"),
    ],
)
def test_the_command_in_a_refusal_converts_the_file(dev, folder, root, attempt, field, make, given, converted):
    client = Party(folder, "client", root, KEYS["RSA in PKCS#8"][0], FOR_CLIENT)
    pair = client.pair()
    client.run(make)

    advice = refusal(dev, pair | {field: client.read(given)})
    [command] = [it for it in re.findall(r"with: ([^,]+)", advice) if given in it.split()]
    printed = client.run(command, typed="open\n")

    assert attempt(pair | {field: client.read(converted) if converted else printed})["statusCode"] == 200


def test_an_export_describes_certificates_and_makes_no_webhook_without_them(folder, root, tmp_path):
    pair = Party(folder, "client", root, extension=FOR_CLIENT).pair()
    proofs = {"clientCertificate": pair, "trustedAuthority": root.read()}

    def pombo(dev, *arguments, line=None):
        command = [POMBO, *arguments, "--data-dir", dev.folder]
        ran = subprocess.run(command, input=json.dumps(line), capture_output=True, text=True, check=False)
        return ran.stdout + ran.stderr

    with Dev(tmp_path / "old") as old, Dev(tmp_path / "new") as new:
        secret = old.command("createWebhook", url="https://127.0.0.1:1/", eventType="a.b", **proofs)["secret"]
        export = pombo(old, "export")
        line = json.loads(export)
        assert "BEGIN" not in export and "CN=client" in export
        assert "1 there already" in pombo(old, "import", "-", line=line)

        line["secret"] = secret
        for name, whole in proofs.items():
            assert f"{name}: is only described" in pombo(new, "import", "-", line=line)
            line[name] = whole
        assert "Created 1 webhook" in pombo(new, "import", "-", line=line)
        assert pombo(new, "export") == export
        assert "1 there already" in pombo(old, "import", "-", line=line)
        for name in proofs:
            assert f" in {name};" in pombo(old, "import", "-", line=line | {name: None})
