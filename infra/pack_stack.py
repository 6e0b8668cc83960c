"""Packs what `sam build` made into an archive from which `sam deploy` works with no compiler."""

import argparse
import io
import zipfile
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
ALSO_PACKED = ["infra/samconfig.toml", "infra/network.yaml", "LICENSE-APACHE", "LICENSE-MIT"]
# What an ELF file has at offset 18.
ELF_MACHINES = {"x86_64": b"\x3e\x00", "arm64": b"\xb7\x00"}


def zipped_function(binary: Path, architecture: str) -> bytes:
    """The zip that Lambda takes: one executable named bootstrap."""
    code = binary.read_bytes()
    if code[18:20] != ELF_MACHINES[architecture]:
        raise SystemExit(f"{binary} was not built for {architecture}")

    # The entry has no date of today's, so the same binary makes the same zip, and SAM skips its upload.
    entry = zipfile.ZipInfo("bootstrap")
    entry.external_attr = 0o100755 << 16
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as writer:
        writer.writestr(entry, code, zipfile.ZIP_DEFLATED)
    return zipped.getvalue()


def pack(build: Path, architecture: str, archive: Path) -> None:
    template = yaml.safe_load((build / "template.yaml").read_text())
    # The binaries decide this, so it cannot be given wrongly.
    template["Parameters"]["Architecture"].update(Default=architecture, AllowedValues=[architecture])

    files = {Path(name).name: (ROOT / name).read_bytes() for name in ALSO_PACKED}
    for name, resource in template["Resources"].items():
        if resource["Type"] == "AWS::Serverless::Function":
            files[f"functions/{name}.zip"] = zipped_function(build / name / "bootstrap", architecture)
            resource["Properties"]["CodeUri"] = f"functions/{name}.zip"
            # This says how to build it.
            del resource["Metadata"]
    files["template.yaml"] = yaml.safe_dump(template, sort_keys=False).encode()

    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            writer.writestr(f"{archive.stem}/{name}", content)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that sam build made")
    parser.add_argument("architecture", choices=ELF_MACHINES)
    parser.add_argument("archive", type=Path, help="the zip to write")
    arguments = parser.parse_args()
    pack(arguments.build, arguments.architecture, arguments.archive)
