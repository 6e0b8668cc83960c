"""A stack's life: the manual's commands, an upgrade, a bad parameter, and the way back from a deletion."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest
from boto3.dynamodb.types import TypeSerializer
from emulator import SENDER, FailedDeployment
from support import ROOT, copy_of_table, event, eventually

TABLES = ["Webhooks", "Events", "Deliveries", "Accounts"]
FIRST_DEPLOY, UPGRADE = re.findall(r"^(sam deploy.*)$", (ROOT / "docs/deploying.md").read_text(), re.M)[:2]


def sam(aws, folder, template, command, *more, name="pombo"):
    shutil.copy(ROOT / "infra/samconfig.toml", folder)
    (folder / "template.json").write_text(json.dumps(template))
    words = shlex.split(command.replace("webhooks@example.com", SENDER))
    environment = os.environ | {"AWS_ENDPOINT_URL": aws.url, "SAM_CLI_POLL_DELAY": "0.5"}
    subprocess.run(
        [*words, *more, "--stack-name", name], cwd=folder, env=environment, input=b"y\n", check=True, timeout=300
    )
    assert (folder / "samconfig.toml").read_text() == (ROOT / "infra/samconfig.toml").read_text()
    return aws.settled(name)


def test_an_upgrade_from_format_1_keeps_its_data_and_a_restore(aws, tmp_path, receiver):
    """The old stack is the old template, with what the old code stored. The old binaries are not built."""
    released, dynamodb = aws.prepared(ROOT / "tests/fixtures/template-1.yaml"), aws.client("dynamodb")
    old = sam(aws, tmp_path, released, FIRST_DEPLOY, "AllowHttp=true", "AllowNetworks=127.0.0.0/8")
    fixture = (ROOT / "tests/fixtures/format-1.json").read_text()
    fixture = json.loads(fixture.replace("http://receiver.test:1", receiver.url))
    key = json.dumps({"1": "a key for tests, at least 32 characters long"})
    aws.client("secretsmanager").put_secret_value(SecretId=old.resource("SealingSecret"), SecretString=key)
    copy_of_table(dynamodb, old.resource("WebhooksTable"), "-restored")
    for table in TABLES:
        name = old.resource(f"{table}Table") + ("-restored" if table == "Webhooks" else "")
        for item in fixture["tables"][table.lower()]:
            dynamodb.put_item(TableName=name, Item=TypeSerializer().serialize(item)["M"])
    before = sam(aws, tmp_path, released, UPGRADE, "--parameter-overrides", "WebhooksTableSuffix=-restored").outputs

    new = sam(aws, tmp_path, aws.template, UPGRADE)

    assert before.items() <= new.outputs.items()
    portal = {"FunctionName": new.resource("PortalFunction")}
    assert new.functions.get_function_url_config(**portal)["FunctionUrl"] == before["PortalUrl"]
    for listing in ("listWebhooks", "listMembers", "listApiKeys"):
        stored = fixture["replies"][listing]
        assert [{k: it[k] for k in stored[0]} for it in new.command(listing, 42)["items"]] == stored
    [sealed] = [it for it in fixture["replies"]["listWebhooks"] if it["headerNames"]]
    new.command("sendTest", 42, webhookId=sealed["id"])
    assert eventually(lambda: receiver.requests)[0].headers["x-token"] == "sealed in format 1"


def test_a_first_deployment_that_fails_does_not_block_the_second(aws, tmp_path):
    with pytest.raises(subprocess.CalledProcessError):
        sam(aws, tmp_path, aws.template, FIRST_DEPLOY, "RetrySchedule=soon", name="twice")

    assert sam(aws, tmp_path, aws.template, FIRST_DEPLOY, name="twice").command("listSuspended")["items"] == []


def test_a_bad_parameter_fails_by_name_and_leaves_the_stack_working(aws, receiver):
    with pytest.raises(FailedDeployment, match='RetrySchedule: "soon"'):
        aws.deploy("never", RetrySchedule="soon")
    stack = aws.deploy("checked")

    for parameter, value in [("SuspendAfter", "1 fortnight"), ("Architecture", "arm64"), ("EventsTableSuffix", "-x")]:
        with pytest.raises(FailedDeployment, match=parameter):
            aws.change("checked", **{parameter: value})

    stack.webhook(1, receiver)
    stack.publish(event(1, "e"))
    assert stack.deliveries(1, "delivered")


def test_a_new_stack_takes_over_what_a_deleted_one_left(aws, receiver):
    old, dynamodb = aws.deploy("deleted", SendingPaused="true"), aws.client("dynamodb")
    old.webhook(1, receiver, headers={"X-Token": "sealed before"})
    old.publish(event(1, "under way"))
    old.deliveries(1, "pending")
    tables = {it: dynamodb.describe_table(TableName=old.resource(f"{it}Table"))["Table"] for it in TABLES}
    kept = {f"Kept{name}TableArn": table["TableArn"] for name, table in tables.items()}
    kept["KeptSealingSecretArn"] = aws.client("secretsmanager").describe_secret(SecretId=old.resource("SealingSecret"))[
        "ARN"
    ]
    old.cloudformation.delete_stack(StackName="deleted")
    old.cloudformation.get_waiter("stack_delete_complete").wait(StackName="deleted", WaiterConfig={"Delay": 1})

    other = aws.client("secretsmanager").create_secret(Name="other", SecretString='{"1": "of another stack"}')["ARN"]
    with pytest.raises(FailedDeployment, match="KeptSealingSecretArn: it is not the secret that sealed"):
        aws.deploy("mistaken", **kept | {"KeptSealingSecretArn": other})
    new = aws.deploy("returned", **kept)
    new.finished(None, new.command("requeueStranded", asJob=True))
    new.publish(event(1, "new"))

    assert [it["eventId"] for it in new.deliveries(1, "delivered", 2)] == ["new", "under way"]
    assert [it.headers["x-token"] for it in receiver.requests] == ["sealed before"] * 2
    assert new.invoke({}, function=new.resource("SuspendCheckFunction")) == {"warned": 0, "suspended": 0}


def test_only_deliver_joins_the_outbound_network(aws):
    """The emulator lacks NAT gateways and ignores VpcConfig, so no request here goes through a VPC."""
    ec2 = aws.client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.77.0.0/16")["Vpc"]["VpcId"]
    subnets = [ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.77.{n}.0/24")["Subnet"]["SubnetId"] for n in (2, 3)]
    group = ec2.create_security_group(GroupName="out", Description="out", VpcId=vpc)["GroupId"]

    stack = aws.deploy("fixed", OutboundSubnetIds=",".join(subnets), OutboundSecurityGroupIds=group)

    for name, joins in [("Deliver", True), ("Ingest", False)]:
        policy = aws.client("iam").get_role_policy(RoleName=stack.resource(f"{name}Role"), PolicyName="work")
        assert ("ec2:CreateNetworkInterface" in str(policy)) == joins
        assert ("VpcConfig" in aws.template["Resources"][f"{name}Function"]["Properties"]) == joins
    with pytest.raises(FailedDeployment, match="set both"):
        aws.change("fixed", OutboundSecurityGroupIds="")
