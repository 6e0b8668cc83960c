# Deploys an unpacked release archive as a CloudFormation stack. It has been validated, and never applied.
#
#   terraform apply -var release=./pombo-stack-0.1.0-x86_64 \
#     -var 'parameters={MailFrom="webhooks@example.com",OperatorEmail="ops@example.com"}'

terraform {
  required_providers {
    aws = {
      source  = "registry.terraform.io/hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

variable "release" {
  description = "The folder of an unpacked release archive"
  type        = string
}

variable "parameters" {
  description = "The template's parameters. Change them here and not in the console, or the next apply undoes the change."
  type        = map(string)
}

locals {
  zips = fileset(var.release, "functions/*.zip")
  # CloudFormation updates a function only when its code's address changes, so each release gets a folder of its own.
  folder = sha256(join("", [for zip in local.zips : filesha256("${var.release}/${zip}")]))
  template = replace(
    file("${var.release}/template.yaml"),
    "CodeUri: functions/",
    "CodeUri: s3://${aws_s3_bucket.code.bucket}/${local.folder}/functions/"
  )
}

resource "aws_s3_bucket" "code" {
  bucket_prefix = "pombo-code-"
}

resource "aws_s3_object" "function" {
  for_each = local.zips
  bucket   = aws_s3_bucket.code.bucket
  key      = "${local.folder}/${each.value}"
  source   = "${var.release}/${each.value}"

  # A failed update rolls back to the old code, which must still be there.
  lifecycle {
    create_before_destroy = true
  }
}

# The template is too large to pass as text.
resource "aws_s3_object" "template" {
  bucket  = aws_s3_bucket.code.bucket
  key     = "${sha256(local.template)}.yaml"
  content = local.template
}

resource "aws_cloudformation_stack" "pombo" {
  name         = "pombo"
  template_url = "https://${aws_s3_bucket.code.bucket_regional_domain_name}/${aws_s3_object.template.key}"
  capabilities = ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"]
  parameters   = var.parameters
  depends_on   = [aws_s3_object.function]
}

output "outputs" {
  description = "The stack's outputs, such as EventsQueueUrl and ProducerPolicyArn"
  value       = aws_cloudformation_stack.pombo.outputs
}
