"""Lays out Cargo's debug binaries as `sam build` lays out its own, in the folder that is named."""

import json
import subprocess
import sys
from pathlib import Path

from samtranslator.yaml_helper import yaml_parse
from support import ROOT

folder = Path(sys.argv[1])
template = yaml_parse((ROOT / "infra/template.yaml").read_text())
for name, resource in template["Resources"].items():
    if resource["Type"] == "AWS::Serverless::Function":
        binary = ROOT / "target/debug" / resource["Metadata"]["BuildProperties"]["Binary"]
        subprocess.run(["install", "-D", "--strip", binary, folder / name / "bootstrap"], check=True)
        resource["Properties"]["CodeUri"] = name
(folder / "template.yaml").write_text(json.dumps(template))
