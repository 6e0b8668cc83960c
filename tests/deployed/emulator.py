"""ministack on loopback with IAM enforced, and the built template deployed to it."""

import io
import json
import os
import signal
import socket
import subprocess
import uuid
import zipfile

import boto3
from samtranslator.yaml_helper import yaml_parse
from support import BUILD, eventually, free_port

SENDER = "pombo@example.com"
CAPABILITIES = ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"]
LACKING = {"AWS::Logs::QueryDefinition", "AWS::EventSchemas::Registry", "AWS::EventSchemas::Schema"}
PARAMETERS = {
    "MailFrom": SENDER,
    "OperatorEmail": "operator@example.com",
    "AllowHttp": "true",
    "AllowNetworks": "127.0.0.0/8",
    "RetrySchedule": "30s",
    "SuspendAfterEvents": "2",
    "SuspendAfter": "1s",
}


class Emulator:
    def __init__(self, folder):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.log = folder / "ministack.log"
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "AUTH": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": self.url,
            "MINISTACK_HOST": "127.0.0.1",
            "GATEWAY_PORT": str(port),
            # Left to its defaults, it listens on every address and removes containers through Docker's socket.
            "BIND_HOST": "127.0.0.1",
            "SFTP_ENABLED": "0",
            "IOT_MTLS_ENABLED": "0",
            "DOCKER_HOST": f"unix://{folder}/no-docker",
        }
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["ministack"], env=environment, cwd=folder, stdout=log, stderr=log, start_new_session=True
            )
        eventually(lambda: is_listening(port))

    def stop(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def client(self, service, key="test", secret="test", region="us-east-1"):
        return boto3.client(
            service, endpoint_url=self.url, region_name=region, aws_access_key_id=key, aws_secret_access_key=secret
        )

    def key_with(self, policy):
        iam, name = self.client("iam"), uuid.uuid4().hex
        iam.create_user(UserName=name)
        iam.attach_user_policy(UserName=name, PolicyArn=policy)
        key = iam.create_access_key(UserName=name)["AccessKey"]
        return key["AccessKeyId"], key["SecretAccessKey"]

    def client_with(self, policy, service):
        return self.client(service, *self.key_with(policy))

    def package(self):
        """What `sam package` does: the code goes to S3, and the template points there."""
        self.client("ses").verify_email_identity(EmailAddress=SENDER)
        s3 = self.client("s3")
        s3.create_bucket(Bucket="code")
        for code in BUILD.glob("*/bootstrap"):
            with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
                zipped.write(code, "bootstrap")
            s3.put_object(Bucket="code", Key=code.parent.name, Body=archive.getvalue())
        self.template = self.prepared(BUILD / "template.yaml")

    def prepared(self, file):
        template = self.within_its_abilities(file)
        for name, resource in template["Resources"].items():
            if resource["Type"] == "AWS::Serverless::Function":
                resource["Properties"]["CodeUri"] = f"s3://code/{name}"
        return template

    def within_its_abilities(self, file):
        """The template, less what the emulator cannot deploy."""
        template = yaml_parse(file.read_text())
        for name, resource in list(template["Resources"].items()):
            properties = resource.get("Properties", {})
            if resource["Type"] in LACKING:
                print(f"\nLeft out, since the emulator lacks {resource['Type']}: {name}", end="")
                del template["Resources"][name]
            # CloudFormation turns a Number parameter into an integer where one is needed, and the emulator does not.
            scaling = [it["Properties"].get("ScalingConfig", {}) for it in properties.get("Events", {}).values()]
            for holder, field in [(properties, "MemorySize")] + [(it, "MaximumConcurrency") for it in scaling]:
                if isinstance(holder.get(field), dict):
                    holder[field] = template["Parameters"][holder[field]["Ref"]]["Default"]
        return template

    def deploy(self, name, template=None, **parameters):
        self.client("s3").put_object(Bucket="code", Key="template", Body=json.dumps(template or self.template))
        self.client("cloudformation").create_stack(
            StackName=name,
            TemplateURL=f"{self.url}/code/template",
            Capabilities=CAPABILITIES,
            Parameters=[{"ParameterKey": k, "ParameterValue": v} for k, v in (PARAMETERS | parameters).items()],
        )
        return self.settled(name)

    def change(self, name, **parameters):
        """As Update stack does in the console."""
        kept = [
            {"ParameterKey": k, "UsePreviousValue": True} for k in self.template["Parameters"] if k not in parameters
        ]
        self.client("cloudformation").update_stack(
            StackName=name,
            UsePreviousTemplate=True,
            Capabilities=CAPABILITIES,
            Parameters=kept + [{"ParameterKey": k, "ParameterValue": v} for k, v in parameters.items()],
        )
        return self.settled(name)

    def settled(self, name):
        cloudformation = self.client("cloudformation")

        def finished():
            stack = cloudformation.describe_stacks(StackName=name)["Stacks"][0]
            return not stack["StackStatus"].endswith("IN_PROGRESS") and stack

        stack = eventually(finished)
        if stack["StackStatus"] not in ("CREATE_COMPLETE", "UPDATE_COMPLETE"):
            events = cloudformation.describe_stack_events(StackName=name)["StackEvents"]
            raise FailedDeployment(
                [it.get("ResourceStatusReason") for it in events if "FAILED" in it["ResourceStatus"]]
            )
        return Stack(self, name, {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]})


class FailedDeployment(Exception):
    pass


class Stack:
    def __init__(self, emulator, name, outputs):
        self.name = name
        self.cloudformation = emulator.client("cloudformation")
        self.outputs = outputs
        self.sqs = emulator.client("sqs")
        self.functions = emulator.client("lambda")

    def resource(self, logical_id):
        found = self.cloudformation.describe_stack_resource(StackName=self.name, LogicalResourceId=logical_id)
        return found["StackResourceDetail"]["PhysicalResourceId"]

    def invoke(self, payload, function=None):
        reply = self.functions.invoke(
            FunctionName=function or self.outputs["AdminFunctionName"], Payload=json.dumps(payload)
        )
        result = json.load(reply["Payload"])
        assert "FunctionError" not in reply, result
        return result

    def command(self, name, company=None, /, **arguments):
        result = self.invoke({"command": name, "companyId": company} | arguments)
        assert "error" not in result, result
        return result

    def dead_letter(self, queue, body):
        self.sqs.send_message(QueueUrl=self.resource(f"{queue}DeadLetterQueue"), MessageBody=body)

    def webhook(self, company, receiver, **details):
        return self.command("createWebhook", company, **{"url": receiver.url, "eventType": "DocumentSigned"} | details)

    def publish(self, event):
        self.sqs.send_message(QueueUrl=self.outputs["EventsQueueUrl"], MessageBody=json.dumps(event))

    def deliveries(self, company, status, count=1):
        """Waits until a company has this many deliveries of a status."""

        def found():
            items = self.command("listDeliveries", company, status=status, limit=200)["items"]
            return len(items) >= count and items

        return eventually(found)

    def finished(self, company, job):
        def done():
            now = self.command("getJob", company, jobId=job["job"]["id"])["job"]
            return now["status"] == "done" and now

        return eventually(done)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
