AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Pombo, webhook delivery with no server

# What repeats is written once, after a YAML anchor such as &webhooks_table, and used again as *webhooks_table.
# "<<: *name" takes all of its keys. SAM spells these out when it builds, so CloudFormation never sees them.

# The first two try a parameter's empty default where a condition rules it out. The last warns of "<<".
Metadata: { cfn-lint: { config: { ignore_checks: [W1030, W1031, W1100] } } }

# Search for "==" to go from one part of Resources to the next:
#   The check, Functions, The ways into the portal, The way into Svix's API, Roles,
#   Policies to attach to your own roles, Queues, Data, Alarms, The console

Parameters:
  # Settings. Each is also in Globals, and in the check.
  MailFrom:
    Type: String
    Description: The sender of Pombo's mail. It, or its domain, must be verified in SES. Needed unless SendMail is false.
    Default: ""
    AllowedPattern: ^([^@\s<>]+@[^@\s<>]+)?$
    ConstraintDescription: must be a plain e-mail address
  OperatorEmail:
    Type: String
    Description: Gets the mail of a company that has nobody to tell.
    AllowedPattern: ^[^@\s<>]+@[^@\s<>]+$
    ConstraintDescription: must be a plain e-mail address
  Language:
    Type: String
    Description: For members who have no language of their own.
    Default: pt-BR
    AllowedValues: [pt-BR, en]
  RetrySchedule:
    Type: String
    Description: The waits between attempts, up to 20 of up to 24h each, or "none".
    Default: 30s,2m,10m
  RetryAfter:
    Type: String
    Description: Whether a Retry-After on a 429 or 503 lengthens that wait, up to an hour.
    Default: "false"
    AllowedValues: ["true", "false"]
  RetryJitter:
    Type: Number
    Description: Each wait grows by a random share up to this.
    Default: 0
    MinValue: 0
    MaxValue: 1
  RequestTimeout:
    Type: String
    Description: How long a receiver has to answer, up to 60s.
    Default: 30s
  SuspendAfterEvents:
    Type: Number
    Description: How many abandoned deliveries a streak needs before its webhook is suspended.
    Default: 10
    MinValue: 1
  SuspendAfter:
    Type: String
    Description: How old a streak must be before its webhook is suspended, or "never".
    Default: 24h
  SuspendOnGone:
    Type: String
    Description: Whether a 410 suspends a webhook at once.
    Default: "false"
    AllowedValues: ["true", "false"]
  WarningMail:
    Type: String
    Description: Whether the warning before a suspension is mailed too.
    Default: "false"
    AllowedValues: ["true", "false"]
  MissedMail:
    Type: String
    Description: Whether the notice that deliveries were missed is mailed too.
    Default: "true"
    AllowedValues: ["true", "false"]
  SendMail:
    Type: String
    Description: Whether Pombo mails anyone. Without it, SES is not needed.
    Default: "true"
    AllowedValues: ["true", "false"]
  Retention:
    Type: String
    Description: How long logs and bodies are kept, and duplicates are recognised. At least as long as the retry schedule.
    Default: 30d
  AllowHttp:
    Type: String
    Description: Whether webhook URLs may be plain http.
    Default: "false"
    AllowedValues: ["true", "false"]
  AllowNetworks:
    Type: String
    Description: Networks that are not public but that webhooks may reach, as a CIDR list.
    Default: ""
  FairQueues:
    Type: String
    Description: Whether SQS serves other companies first when one has a backlog.
    Default: "true"
    AllowedValues: ["true", "false"]
  BuiltInTypes:
    Type: String
    Description: Whether the catalogue lists the e-signature types that come with Pombo.
    Default: "true"
    AllowedValues: ["true", "false"]
  Body:
    Type: String
    Description: Whether receivers get an envelope around the data, or the data alone.
    Default: envelope
    AllowedValues: [envelope, data]
  UserAgent:
    Type: String
    Description: Replaces Pombo's own User-Agent.
    Default: ""
  SigningScheme:
    Type: String
    Description: The description of the custom signature scheme, in JSON.
    Default: ""
  DefaultSigning:
    Type: String
    Description: The scheme of new webhooks. Empty goes by their first type.
    Default: ""
  CompanyField:
    Type: String
    Description: A JSON pointer to the company in the data of an EventBridge event or a CloudEvent.
    Default: ""
  IdField:
    Type: String
    Description: A JSON pointer to the producer's own event id there.
    Default: ""
  OperatorCompany:
    Type: String
    Description: The company whose webhooks get Pombo's own events. Empty publishes none.
    Default: ""
  KeepUnmatched:
    Type: String
    Description: Whose events are kept although no webhook wants them. With subscribed, those of a company that has any webhook.
    Default: subscribed
    AllowedValues: [subscribed, "true", "false"]
  OrderedEvents:
    Type: String
    Description: Adds a FIFO queue, which keeps the producer's order for each key. Let it run empty before you turn this off.
    Default: "false"
    AllowedValues: ["true", "false"]
  AwsDestinations:
    Type: String
    Description: Lets a webhook send to a queue, a topic or a bus in its company's own AWS account. This alone lets the stack assume roles.
    Default: "false"
    AllowedValues: ["true", "false"]
  SvixApi:
    Type: String
    Description: Answers Svix's API at the output SvixApiUrl, for tokens from createOperatorKey.
    Default: "false"
    AllowedValues: ["true", "false"]
  BrandName:
    Type: String
    Description: Your product's name, for the panel, the mails and the OpenAPI document.
    Default: ""
  BrandColor:
    Type: String
    Description: Its colour, in hex.
    Default: ""
  BrandLogoUrl:
    Type: String
    Description: The address of its logo.
    Default: ""
  BrandHelpUrl:
    Type: String
    Description: The address of its help page.
    Default: ""
  EmbedOrigins:
    Type: String
    Description: The origins that may show the panel in a frame, joined by commas.
    Default: ""
  RequestsPerMinute:
    Type: String
    Description: The most requests to the portal by one key or session, or "none".
    Default: "1200"
  OutboundAddresses:
    Type: String
    Description: The addresses that requests come from, to show to companies.
    Default: ""

  # Who else may publish
  EventTopicArns:
    Type: CommaDelimitedList
    Description: SNS topics that may send to the events queue.
    Default: ""
  EventRuleArns:
    Type: CommaDelimitedList
    Description: EventBridge rules of this account that may send to the events queue.
    Default: ""
  ProducerPrincipals:
    Type: CommaDelimitedList
    Description: Other accounts, by id, or roles, by ARN, that may send to the events queue.
    Default: ""

  # Capacity
  DeliveryConcurrency:
    Type: Number
    Description: The most invocations, of up to 10 deliveries each, that make first attempts at once.
    Default: 50
    MinValue: 2
    MaxValue: 1000
  RetryConcurrency:
    Type: Number
    Description: The same for retries, resends and webhooks that are failing.
    Default: 25
    MinValue: 2
    MaxValue: 1000
  RunnerConcurrency:
    Type: Number
    Description: The most invocations that serve slow or paced webhooks at once. A company takes one to three.
    Default: 100
    MinValue: 2
    MaxValue: 1000
  DeliverMemory:
    Type: Number
    Description: In MB. It also sets deliver's CPU, and so the fastest pace that one company can have.
    Default: 256
    MinValue: 256
    MaxValue: 1769

  # The portal
  Portal:
    Type: String
    Description: >-
      How companies reach the developer panel and the REST API. api is a throttled HTTP API. true adds a function URL,
      which is the address of a stack from an earlier release. false is no portal.
    # A stack remembers its value, so one that was made when the default was true keeps its address.
    Default: api
    AllowedValues: [api, "true", "false"]
  PortalUrlConcurrency:
    Type: Number
    Description: >-
      The concurrency that is reserved for a portal with a function URL, and that it cannot exceed. Lambda keeps 100
      unreserved, so a smaller account needs 0, which is no limit.
    Default: 20
    MinValue: 0
  PortalDomain:
    Type: String
    Description: A host name of your own for the portal.
    Default: ""
    AllowedPattern: ^([a-z0-9-]+(\.[a-z0-9-]+)+)?$
    ConstraintDescription: must be a host name in lower case, with no https://
  PortalCertificateArn:
    Type: String
    Description: That name's ACM certificate, in this region.
    Default: ""
  PortalDomainRate:
    Type: Number
    Description: The most requests a second that the HTTP API passes on, from everyone together, with or without a domain.
    Default: 100
    MinValue: 1
  ClosePortalUrl:
    Type: String
    Description: Closes the portal's other addresses, so that the domain is the only way in.
    Default: "false"
    AllowedValues: ["true", "false"]

  # Svix's API
  SvixApiRate:
    Type: Number
    Description: The most requests a second that Svix's API takes, from all tokens together. Svix's clients do not retry the rest.
    Default: 200
    MinValue: 1

  # Running it
  OutboundSubnetIds:
    Type: CommaDelimitedList
    Description: Private subnets with a NAT gateway, from which deliver then sends. network.yaml makes some.
    Default: ""
  OutboundSecurityGroupIds:
    Type: CommaDelimitedList
    Description: Deliver's security groups in those subnets.
    Default: ""
  SendingPaused:
    Type: String
    Description: Stops all sending. Events are still accepted, and their messages wait for up to 10 days.
    Default: "false"
    AllowedValues: ["true", "false"]
  Architecture:
    Type: String
    Description: Must match what sam build was given. arm64 has been built, and never run.
    Default: x86_64
    AllowedValues: [x86_64, arm64]
  TestEvents:
    Type: String
    Description: >-
      Adds a test event for every command to the Lambda console. Use with-registry only if this account and region have
      never had a shared test event.
    Default: none
    AllowedValues: [none, events, with-registry]

  # Data from elsewhere. The five Kept parameters go together.
  WebhooksTableSuffix:
    Type: String
    Description: Empty, except after a restore. The functions then use the table whose name ends in this.
    Default: ""
  EventsTableSuffix:
    Type: String
    Description: Empty, except after a restore. The functions then use the table whose name ends in this.
    Default: ""
  DeliveriesTableSuffix:
    Type: String
    Description: Empty, except after a restore. The functions then use the table whose name ends in this.
    Default: ""
  AccountsTableSuffix:
    Type: String
    Description: Empty, except after a restore. The functions then use the table whose name ends in this.
    Default: ""
  KeptWebhooksTableArn:
    Type: String
    Description: The table that a deleted stack left.
    Default: ""
    AllowedPattern: ^(arn:[^/]+:table/[\w.-]+)?$
  KeptEventsTableArn:
    Type: String
    Description: The table that a deleted stack left.
    Default: ""
    AllowedPattern: ^(arn:[^/]+:table/[\w.-]+)?$
  KeptDeliveriesTableArn:
    Type: String
    Description: The table that a deleted stack left.
    Default: ""
    AllowedPattern: ^(arn:[^/]+:table/[\w.-]+)?$
  KeptAccountsTableArn:
    Type: String
    Description: The table that a deleted stack left.
    Default: ""
    AllowedPattern: ^(arn:[^/]+:table/[\w.-]+)?$
  KeptSealingSecretArn:
    Type: String
    Description: The secret that a deleted stack left.
    Default: ""
    AllowedPattern: ^(arn:[^/]+:secret:.+)?$

Rules:
  MailNeedsASender:
    RuleCondition: !Equals [!Ref SendMail, "true"]
    Assertions:
      - Assert: !Not [!Equals [!Ref MailFrom, ""]]
        AssertDescription: MailFrom must be set, unless SendMail is false.
  DomainNeedsACertificateAndThePortal:
    RuleCondition: !Not [!Equals [!Ref PortalDomain, ""]]
    Assertions:
      - Assert: !And [!Not [!Equals [!Ref PortalCertificateArn, ""]], !Not [!Equals [!Ref Portal, "false"]]]
        AssertDescription: PortalDomain needs PortalCertificateArn, and a Portal that is not false.
  NoDomainNeedsNeither:
    RuleCondition: !Equals [!Ref PortalDomain, ""]
    Assertions:
      - Assert: !And [!Equals [!Ref PortalCertificateArn, ""], !Equals [!Ref ClosePortalUrl, "false"]]
        AssertDescription: PortalCertificateArn and ClosePortalUrl need PortalDomain.
  KeptDataGoesTogether:
    RuleCondition: !Or
      - !Not [!Equals [!Ref KeptWebhooksTableArn, ""]]
      - !Not [!Equals [!Ref KeptEventsTableArn, ""]]
      - !Not [!Equals [!Ref KeptDeliveriesTableArn, ""]]
      - !Not [!Equals [!Ref KeptAccountsTableArn, ""]]
      - !Not [!Equals [!Ref KeptSealingSecretArn, ""]]
    Assertions:
      - { Assert: !Not [!Equals [!Ref KeptWebhooksTableArn, ""]], AssertDescription: KeptWebhooksTableArn must be set with the other four. }
      - { Assert: !Not [!Equals [!Ref KeptEventsTableArn, ""]], AssertDescription: KeptEventsTableArn must be set with the other four. }
      - { Assert: !Not [!Equals [!Ref KeptDeliveriesTableArn, ""]], AssertDescription: KeptDeliveriesTableArn must be set with the other four. }
      - { Assert: !Not [!Equals [!Ref KeptAccountsTableArn, ""]], AssertDescription: KeptAccountsTableArn must be set with the other four. }
      - { Assert: !Not [!Equals [!Ref KeptSealingSecretArn, ""]], AssertDescription: KeptSealingSecretArn must be set with the other four. }
      - { Assert: !Equals [!Ref WebhooksTableSuffix, ""], AssertDescription: Set KeptWebhooksTableArn and not WebhooksTableSuffix. }
      - { Assert: !Equals [!Ref EventsTableSuffix, ""], AssertDescription: Set KeptEventsTableArn and not EventsTableSuffix. }
      - { Assert: !Equals [!Ref DeliveriesTableSuffix, ""], AssertDescription: Set KeptDeliveriesTableArn and not DeliveriesTableSuffix. }
      - { Assert: !Equals [!Ref AccountsTableSuffix, ""], AssertDescription: Set KeptAccountsTableArn and not AccountsTableSuffix. }

Conditions:
  UsesKeptData: !Not [!Equals [!Ref KeptSealingSecretArn, ""]]
  HasOutboundNetwork: !Not [!Equals [!Join ["", !Ref OutboundSubnetIds], ""]]
  HasPortal: !Not [!Equals [!Ref Portal, "false"]]
  HasOnlyPortalDomain: !Equals [!Ref ClosePortalUrl, "true"]
  HasPortalUrl: !And [!Equals [!Ref Portal, "true"], !Equals [!Ref ClosePortalUrl, "false"]]
  LimitsPortalConcurrency: !And [!Condition HasPortalUrl, !Not [!Equals [!Ref PortalUrlConcurrency, "0"]]]
  HasPortalDomain: !And [!Condition HasPortal, !Not [!Equals [!Ref PortalDomain, ""]]]
  HasOperatorCompany: !Not [!Equals [!Ref OperatorCompany, ""]]
  HasTopics: !Not [!Equals [!Join ["", !Ref EventTopicArns], ""]]
  HasRules: !Not [!Equals [!Join ["", !Ref EventRuleArns], ""]]
  HasProducerPrincipals: !Not [!Equals [!Join ["", !Ref ProducerPrincipals], ""]]
  HasOtherSenders: !Or [!Condition HasTopics, !Condition HasRules, !Condition HasProducerPrincipals]
  IsSending: !Equals [!Ref SendingPaused, "false"]
  HasAwsDestinations: !Equals [!Ref AwsDestinations, "true"]
  HasSvixApi: !Equals [!Ref SvixApi, "true"]
  HasOrderedEvents: !Equals [!Ref OrderedEvents, "true"]
  HasOrderedProducerPrincipals: !And [!Condition HasOrderedEvents, !Condition HasProducerPrincipals]
  HasTestEvents: !Not [!Equals [!Ref TestEvents, none]]
  OwnsTestEventRegistry: !Equals [!Ref TestEvents, with-registry]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 256
    Timeout: 60
    LoggingConfig:
      LogGroup: !Ref Logs
      LogFormat: JSON
      # Metric lines have no level, and would be dropped by anything stricter.
      ApplicationLogLevel: INFO
      SystemLogLevel: WARN
    Environment:
      Variables:
        POMBO_RETRY_SCHEDULE: !Ref RetrySchedule
        POMBO_REQUEST_TIMEOUT: !Ref RequestTimeout
        POMBO_SUSPEND_AFTER_EVENTS: !Ref SuspendAfterEvents
        POMBO_SUSPEND_AFTER: !Ref SuspendAfter
        POMBO_RETENTION: !Ref Retention
        POMBO_ALLOW_HTTP: !Ref AllowHttp
        POMBO_ALLOW_NETWORKS: !Ref AllowNetworks
        POMBO_MAIL_FROM: !Ref MailFrom
        POMBO_OPERATOR_EMAIL: !Ref OperatorEmail
        POMBO_LANGUAGE: !Ref Language
        POMBO_FAIR_QUEUES: !Ref FairQueues
        POMBO_BUILT_IN_TYPES: !Ref BuiltInTypes
        POMBO_BODY: !Ref Body
        POMBO_USER_AGENT: !Ref UserAgent
        POMBO_SIGNING_SCHEME: !Ref SigningScheme
        POMBO_DEFAULT_SIGNING: !Ref DefaultSigning
        POMBO_COMPANY_FIELD: !Ref CompanyField
        POMBO_ID_FIELD: !Ref IdField
        POMBO_OPERATOR_COMPANY: !Ref OperatorCompany
        POMBO_RETRY_AFTER: !Ref RetryAfter
        POMBO_RETRY_JITTER: !Ref RetryJitter
        POMBO_SUSPEND_ON_GONE: !Ref SuspendOnGone
        POMBO_WARNING_MAIL: !Ref WarningMail
        POMBO_MISSED_MAIL: !Ref MissedMail
        POMBO_SEND_MAIL: !Ref SendMail
        POMBO_KEEP_UNMATCHED: !Ref KeepUnmatched
        POMBO_AWS_DESTINATIONS: !Ref AwsDestinations
        POMBO_SVIX_API: !Ref SvixApi
        POMBO_BRAND_NAME: !Ref BrandName
        POMBO_BRAND_COLOR: !Ref BrandColor
        POMBO_BRAND_LOGO_URL: !Ref BrandLogoUrl
        POMBO_BRAND_HELP_URL: !Ref BrandHelpUrl
        POMBO_EMBED_ORIGINS: !Ref EmbedOrigins
        POMBO_REQUESTS_PER_MINUTE: !Ref RequestsPerMinute
        POMBO_OUTBOUND_ADDRESSES: !Ref OutboundAddresses
        POMBO_DELIVER_MEMORY: !Ref DeliverMemory
        POMBO_STACK: !Ref AWS::StackName
        POMBO_WEBHOOKS_TABLE: !If
          - UsesKeptData
          - !Select [1, !Split ["/", !Sub "${KeptWebhooksTableArn}/"]]
          - !Sub ${WebhooksTable}${WebhooksTableSuffix}
        POMBO_EVENTS_TABLE: !If
          - UsesKeptData
          - !Select [1, !Split ["/", !Sub "${KeptEventsTableArn}/"]]
          - !Sub ${EventsTable}${EventsTableSuffix}
        POMBO_DELIVERIES_TABLE: !If
          - UsesKeptData
          - !Select [1, !Split ["/", !Sub "${KeptDeliveriesTableArn}/"]]
          - !Sub ${DeliveriesTable}${DeliveriesTableSuffix}
        POMBO_ACCOUNTS_TABLE: !If
          - UsesKeptData
          - !Select [1, !Split ["/", !Sub "${KeptAccountsTableArn}/"]]
          - !Sub ${AccountsTable}${AccountsTableSuffix}
        POMBO_LINES_TABLE: !Ref LinesTable
        POMBO_EVENTS_QUEUE: !Ref EventsQueue
        POMBO_ORDERED_EVENTS_QUEUE: !If [HasOrderedEvents, !Ref OrderedEventsQueue, ""]
        POMBO_REJECTED_QUEUE: !Ref RejectedQueue
        POMBO_DELIVERIES_QUEUE: !Ref DeliveriesQueue
        POMBO_RETRIES_QUEUE: !Ref RetriesQueue
        POMBO_JOBS_QUEUE: !Ref JobsQueue
        POMBO_LINES_QUEUE: !Ref LinesQueue
        POMBO_SEALING_SECRET: !If [UsesKeptData, !Ref KeptSealingSecretArn, !GetAtt SealingSecret.Id]
        # Empty means unset. sam local passes on only the variables that are declared here.
        POMBO_SEALING_KEY: ""
        POMBO_DYNAMODB_ENDPOINT: ""
        POMBO_SQS_ENDPOINT: ""
        POMBO_SES_ENDPOINT: ""

Resources:
  # == The check ==
  # Every other function and its role wait for it, so a deployment that it fails changes none of them.

  ParametersAndArchitectureCheck:
    Type: AWS::CloudFormation::CustomResource
    # Code of the wrong architecture cannot answer at all, and must not be asked again by the rollback.
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      ServiceToken: !GetAtt CheckFunction.Arn
      ServiceTimeout: 60
      # It is asked only when a property changes, and this one changes with the code.
      Code: !Ref CheckFunction.Version
      Architecture: !Ref Architecture
      Network: [!Join ["", !Ref OutboundSubnetIds], !Join ["", !Ref OutboundSecurityGroupIds]]
      Settings:
        RetrySchedule: !Ref RetrySchedule
        RequestTimeout: !Ref RequestTimeout
        SuspendAfterEvents: !Ref SuspendAfterEvents
        SuspendAfter: !Ref SuspendAfter
        Retention: !Ref Retention
        AllowHttp: !Ref AllowHttp
        AllowNetworks: !Ref AllowNetworks
        MailFrom: !Ref MailFrom
        OperatorEmail: !Ref OperatorEmail
        Language: !Ref Language
        FairQueues: !Ref FairQueues
        BuiltInTypes: !Ref BuiltInTypes
        Body: !Ref Body
        UserAgent: !Ref UserAgent
        SigningScheme: !Ref SigningScheme
        DefaultSigning: !Ref DefaultSigning
        CompanyField: !Ref CompanyField
        IdField: !Ref IdField
        OperatorCompany: !Ref OperatorCompany
        RetryAfter: !Ref RetryAfter
        RetryJitter: !Ref RetryJitter
        SuspendOnGone: !Ref SuspendOnGone
        WarningMail: !Ref WarningMail
        MissedMail: !Ref MissedMail
        SendMail: !Ref SendMail
        KeepUnmatched: !Ref KeepUnmatched
        AwsDestinations: !Ref AwsDestinations
        SvixApi: !Ref SvixApi
        BrandName: !Ref BrandName
        BrandColor: !Ref BrandColor
        BrandLogoUrl: !Ref BrandLogoUrl
        BrandHelpUrl: !Ref BrandHelpUrl
        EmbedOrigins: !Ref EmbedOrigins
        RequestsPerMinute: !Ref RequestsPerMinute
        OutboundAddresses: !Ref OutboundAddresses
      Tables:
        Webhooks: !If
          - UsesKeptData
          - !Select [1, !Split ["/", !Sub "${KeptWebhooksTableArn}/"]]
          - !Sub ${WebhooksTable}${WebhooksTableSuffix}
        Events: !If
          - UsesKeptData
          - !Select [1, !Split ["/", !Sub "${KeptEventsTableArn}/"]]
          - !Sub ${EventsTable}${EventsTableSuffix}
        Deliveries: !If
          - UsesKeptData
          - !Select [1, !Split ["/", !Sub "${KeptDeliveriesTableArn}/"]]
          - !Sub ${DeliveriesTable}${DeliveriesTableSuffix}
        Accounts: !If
          - UsesKeptData
          - !Select [1, !Split ["/", !Sub "${KeptAccountsTableArn}/"]]
          - !Sub ${AccountsTable}${AccountsTableSuffix}
      OwnTables: [!Ref WebhooksTable, !Ref EventsTable, !Ref DeliveriesTable, !Ref AccountsTable]
      KeptSecret: !Ref KeptSealingSecretArn

  CheckFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: pombo-check }
    Properties:
      Description: Checks a deployment's parameters
      CodeUri: ..
      Role: !GetAtt CheckRole.Arn
      AutoPublishAlias: current

  # == Functions ==
  # Each is built from the workspace's root, so that they share one build of their dependencies.

  IngestFunction:
    Type: AWS::Serverless::Function
    DependsOn: ParametersAndArchitectureCheck
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: pombo-ingest }
    Properties:
      Description: Turns published events into deliveries
      CodeUri: ..
      Role: !GetAtt IngestRole.Arn
      # Deliver publishes Pombo's own events to its queue, so Lambda sees a loop. Delivering those publishes no more.
      RecursiveLoop: Allow
      Events:
        Events:
          Type: SQS
          Properties:
            Queue: !GetAtt EventsQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  # It is not among the function's events, since those cannot have a condition.
  OrderedEventsTrigger:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasOrderedEvents
    Properties:
      FunctionName: !Ref IngestFunction
      EventSourceArn: !GetAtt OrderedEventsQueue.Arn
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]

  DeliverFunction:
    Type: AWS::Serverless::Function
    DependsOn: ParametersAndArchitectureCheck
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: pombo-deliver }
    Properties:
      Description: Sends signed POSTs and schedules their retries
      CodeUri: ..
      Role: !GetAtt DeliverRole.Arn
      MemorySize: !Ref DeliverMemory
      VpcConfig: !If
        - HasOutboundNetwork
        - { SubnetIds: !Ref OutboundSubnetIds, SecurityGroupIds: !Ref OutboundSecurityGroupIds }
        - !Ref AWS::NoValue
      # A runner's shift, the longest request time-out, and the 30 s that a lease allows around that.
      Timeout: 120
      # It feeds its own queues. The retry schedule and the length of a line bound the loop.
      RecursiveLoop: Allow
      Events:
        Deliveries:
          Type: SQS
          Properties:
            Queue: !GetAtt DeliveriesQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref DeliveryConcurrency }
            Enabled: !If [IsSending, true, false]
        Retries:
          Type: SQS
          Properties:
            Queue: !GetAtt RetriesQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref RetryConcurrency }
            Enabled: !If [IsSending, true, false]
        Lines:
          Type: SQS
          Properties:
            Queue: !GetAtt LinesQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref RunnerConcurrency }
            Enabled: !If [IsSending, true, false]

  SuspendCheckFunction:
    Type: AWS::Serverless::Function
    DependsOn: ParametersAndArchitectureCheck
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: pombo-suspend-check }
    Properties:
      Description: Suspends failing webhooks and tells their companies
      CodeUri: ..
      Role: !GetAtt SuspendCheckRole.Arn
      Events:
        EveryMinute:
          Type: ScheduleV2
          Properties:
            ScheduleExpression: rate(1 minute)
            # The default name has no stack in it, so a second stack would collide.
            Name: !Select [2, !Split ["/", !Ref AWS::StackId]]
            Description: !Sub The suspension sweep of ${AWS::StackName}

  AdminFunction:
    Type: AWS::Serverless::Function
    DependsOn: ParametersAndArchitectureCheck
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: pombo-admin }
    Properties:
      Description: 'Runs one command. Try {"command": "help"}'
      CodeUri: ..
      Role: !GetAtt AdminRole.Arn
      Environment: &makes_links
        Variables:
          POMBO_PORTAL_URL: !If
            - HasPortalDomain
            - !Sub https://${PortalDomain}/
            - !If
              - HasPortalUrl
              - !GetAtt PortalFunctionUrl.FunctionUrl
              - !If [HasPortal, !Sub "${PortalApi.ApiEndpoint}/", ""]

  # The admin function allows less to those who invoke it by one of these.
  LinksAlias:
    Type: AWS::Lambda::Alias
    Properties: { Name: links, FunctionName: !Ref AdminFunction, FunctionVersion: $LATEST }

  ReadAlias:
    Type: AWS::Lambda::Alias
    Properties: { Name: read, FunctionName: !Ref AdminFunction, FunctionVersion: $LATEST }

  PortalFunction:
    Type: AWS::Serverless::Function
    DependsOn: ParametersAndArchitectureCheck
    Condition: HasPortal
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: pombo-portal }
    Properties:
      Description: Serves the panel and the REST API
      CodeUri: ..
      Role: !GetAtt PortalRole.Arn
      # An HTTP API waits for 30 s.
      Timeout: 29
      # A function URL has no throttle, so only this keeps its callers from the concurrency that deliver needs.
      ReservedConcurrentExecutions: !If [LimitsPortalConcurrency, !Ref PortalUrlConcurrency, !Ref AWS::NoValue]

  SvixApiFunction:
    Type: AWS::Serverless::Function
    DependsOn: ParametersAndArchitectureCheck
    Condition: HasSvixApi
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: pombo-svix-api }
    Properties:
      Description: Answers Svix's API
      CodeUri: ..
      Role: !GetAtt SvixApiRole.Arn
      # An HTTP API waits for 30 s, and an idempotency key is held for as long.
      Timeout: 29
      Environment: *makes_links

  JobsFunction:
    Type: AWS::Serverless::Function
    DependsOn: ParametersAndArchitectureCheck
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: pombo-jobs }
    Properties:
      Description: Runs bulk resends, back-fills, erasures and repairs
      CodeUri: ..
      Role: !GetAtt JobsRole.Arn
      # It feeds its own queue. Each job's cursor bounds the loop.
      RecursiveLoop: Allow
      Events:
        Jobs:
          Type: SQS
          Properties:
            Queue: !GetAtt JobsQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 5 }

  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: 30

  # == The ways into the portal ==
  # The function checks every request's session or API key itself. So requests with no credential reach it too,
  # and each way in has a limit: the HTTP API its throttle, and the function URL the function's reserved concurrency.

  PortalFunctionUrl:
    Type: AWS::Lambda::Url
    Condition: HasPortalUrl
    Properties: { TargetFunctionArn: !Ref PortalFunction, AuthType: NONE }

  PortalFunctionUrlPublicPermissions:
    Type: AWS::Lambda::Permission
    Condition: HasPortalUrl
    Properties: { Action: "lambda:InvokeFunctionUrl", FunctionName: !Ref PortalFunction, Principal: "*", FunctionUrlAuthType: NONE }

  PortalFunctionURLInvokeAllowPublicAccess:
    Type: AWS::Lambda::Permission
    Condition: HasPortalUrl
    Properties: { Action: "lambda:InvokeFunction", FunctionName: !Ref PortalFunction, Principal: "*", InvokedViaFunctionUrl: true }

  PortalApi:
    Type: AWS::ApiGatewayV2::Api
    Condition: HasPortal
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP
      DisableExecuteApiEndpoint: !If [HasOnlyPortalDomain, true, false]

  PortalApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasPortal
    Properties:
      ApiId: !Ref PortalApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt PortalFunction.Arn
      PayloadFormatVersion: "2.0"

  PortalApiRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasPortal
    Properties: { ApiId: !Ref PortalApi, RouteKey: $default, Target: !Sub "integrations/${PortalApiIntegration}" }

  PortalApiStage:
    Type: AWS::ApiGatewayV2::Stage
    Condition: HasPortal
    Properties:
      ApiId: !Ref PortalApi
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings: { ThrottlingRateLimit: !Ref PortalDomainRate, ThrottlingBurstLimit: !Ref PortalDomainRate }

  PortalApiPermission:
    Type: AWS::Lambda::Permission
    Condition: HasPortal
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref PortalFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${PortalApi}/*

  PortalApiDomain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasPortalDomain
    Properties:
      DomainName: !Ref PortalDomain
      DomainNameConfigurations: [{ CertificateArn: !Ref PortalCertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2 }]

  PortalApiMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasPortalDomain
    Properties: { ApiId: !Ref PortalApi, DomainName: !Ref PortalApiDomain, Stage: !Ref PortalApiStage }

  # == The way into Svix's API ==
  # The function checks each token itself. Some clients drop a path's prefix, so it has a host of its own.

  SvixHttpApi:
    Type: AWS::ApiGatewayV2::Api
    Condition: HasSvixApi
    Properties: { Name: !Sub "${AWS::StackName}-svix", ProtocolType: HTTP }

  SvixHttpApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasSvixApi
    Properties:
      ApiId: !Ref SvixHttpApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt SvixApiFunction.Arn
      PayloadFormatVersion: "2.0"

  SvixHttpApiRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasSvixApi
    Properties: { ApiId: !Ref SvixHttpApi, RouteKey: $default, Target: !Sub "integrations/${SvixHttpApiIntegration}" }

  SvixHttpApiStage:
    Type: AWS::ApiGatewayV2::Stage
    Condition: HasSvixApi
    Properties:
      ApiId: !Ref SvixHttpApi
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings: { ThrottlingRateLimit: !Ref SvixApiRate, ThrottlingBurstLimit: !Ref SvixApiRate }

  SvixHttpApiPermission:
    Type: AWS::Lambda::Permission
    Condition: HasSvixApi
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref SvixApiFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${SvixHttpApi}/*

  # == Roles ==
  # SAM's own would let a function read every queue in the account.
  # A table's ARN is built from its name: GetAtt reads the live table, and would fail every update once that is deleted.

  LoggingPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt Logs.Arn

  CheckRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: &assumed_by_lambda
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref LoggingPolicy]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # Any table, since a permission that changed in the same deployment might not have taken effect.
              - Effect: Allow
                Action: dynamodb:DescribeTable
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/*
              # To see that the kept secret opens the kept webhooks.
              - !If
                - UsesKeptData
                - { Effect: Allow, Action: "secretsmanager:GetSecretValue", Resource: !Ref KeptSealingSecretArn }
                - !Ref AWS::NoValue
              - !If
                - UsesKeptData
                - { Effect: Allow, Action: "dynamodb:Scan", Resource: !Ref KeptWebhooksTableArn }
                - !Ref AWS::NoValue

  IngestRole:
    Type: AWS::IAM::Role
    DependsOn: ParametersAndArchitectureCheck
    Properties:
      AssumeRolePolicyDocument: *assumed_by_lambda
      ManagedPolicyArns: [!Ref LoggingPolicy]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource:
                  - !GetAtt EventsQueue.Arn
                  - &ordered_queue !If [HasOrderedEvents, !GetAtt OrderedEventsQueue.Arn, !Ref AWS::NoValue]
              - Effect: Allow
                Action: sqs:SendMessage*
                Resource: [!GetAtt DeliveriesQueue.Arn, !GetAtt RejectedQueue.Arn]
              - Effect: Allow
                Action: dynamodb:Query
                Resource: &webhooks_table !If
                  - UsesKeptData
                  - !Ref KeptWebhooksTableArn
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${WebhooksTable}${WebhooksTableSuffix}
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:PartiQLInsert]
                Resource: &events_table !If
                  - UsesKeptData
                  - !Ref KeptEventsTableArn
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${EventsTable}${EventsTableSuffix}
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:PartiQLInsert]
                Resource: &deliveries_table !If
                  - UsesKeptData
                  - !Ref KeptDeliveriesTableArn
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${DeliveriesTable}${DeliveriesTableSuffix}
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: &accounts_table !If
                  - UsesKeptData
                  - !Ref KeptAccountsTableArn
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AccountsTable}${AccountsTableSuffix}

  DeliverRole:
    Type: AWS::IAM::Role
    DependsOn: ParametersAndArchitectureCheck
    Properties:
      AssumeRolePolicyDocument: *assumed_by_lambda
      ManagedPolicyArns: [!Ref LoggingPolicy]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: [!GetAtt DeliveriesQueue.Arn, !GetAtt RetriesQueue.Arn, !GetAtt LinesQueue.Arn]
              - Effect: Allow
                Action: sqs:SendMessage*
                Resource: [!GetAtt DeliveriesQueue.Arn, !GetAtt RetriesQueue.Arn, !GetAtt LinesQueue.Arn]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:UpdateItem]
                Resource: *webhooks_table
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem]
                Resource: *events_table
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:PartiQLUpdate]
                Resource: *deliveries_table
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !If [UsesKeptData, !Ref KeptSealingSecretArn, !GetAtt SealingSecret.Id]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem, dynamodb:BatchWriteItem]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LinesTable}
              - !If
                - HasOperatorCompany
                - { Effect: Allow, Action: "sqs:SendMessage*", Resource: !GetAtt EventsQueue.Arn }
                - !Ref AWS::NoValue
              - !If
                - HasOutboundNetwork
                - Effect: Allow
                  Action:
                    - ec2:AssignPrivateIpAddresses
                    - ec2:CreateNetworkInterface
                    - ec2:DescribeSubnets
                    - ec2:UnassignPrivateIpAddresses
                  Resource: "*"
                - !Ref AWS::NoValue
              # Lambda deletes its interfaces with this role, up to 20 minutes after the subnets are cleared.
              # The condition keeps these from the function's own code.
              - Effect: Allow
                Action: [ec2:DeleteNetworkInterface, ec2:DescribeNetworkInterfaces]
                Resource: "*"
                Condition: { "Null": { "lambda:SourceFunctionArn": "true" } }
              # Only a role that is named for this, and only with an external id.
              - &assume_companies_roles !If
                - HasAwsDestinations
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource: !Sub arn:${AWS::Partition}:iam::*:role/pombo-*
                  Condition: { "Null": { "sts:ExternalId": "false" } }
                - !Ref AWS::NoValue
              # Many roles trust their own account, and would let a company in.
              - &never_own_roles !If
                - HasAwsDestinations
                - Effect: Deny
                  Action: sts:AssumeRole
                  Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*
                - !Ref AWS::NoValue

  SuspendCheckRole:
    Type: AWS::IAM::Role
    DependsOn: ParametersAndArchitectureCheck
    Properties:
      AssumeRolePolicyDocument: *assumed_by_lambda
      ManagedPolicyArns: [!Ref LoggingPolicy]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: dynamodb:Scan
                Resource:
                  - !If
                    - UsesKeptData
                    - !Sub "${KeptWebhooksTableArn}/index/due"
                    - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${WebhooksTable}${WebhooksTableSuffix}/index/due
                  - &owed_index_of_accounts !If
                    - UsesKeptData
                    - !Sub "${KeptAccountsTableArn}/index/owed"
                    - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AccountsTable}${AccountsTableSuffix}/index/owed
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LinesTable}/index/due
              - Effect: Allow
                Action: dynamodb:Query
                Resource:
                  - &failures_index_of_deliveries !If
                    - UsesKeptData
                    - !Sub "${KeptDeliveriesTableArn}/index/failures"
                    - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${DeliveriesTable}${DeliveriesTableSuffix}/index/failures
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:UpdateItem]
                Resource: *webhooks_table
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: *accounts_table
              - Effect: Allow
                Action: sqs:SendMessage*
                Resource: [!GetAtt JobsQueue.Arn, !GetAtt LinesQueue.Arn]
              - Effect: Allow
                Action: ses:SendEmail
                # SES may check the sender's domain, its address, a recipient or a configuration set.
                Resource: "*"
                Condition:
                  StringEqualsIgnoreCaseIfExists: { "ses:FromAddress": !Ref MailFrom }
              - Effect: Allow
                Action: dynamodb:GetItem
                Resource: *deliveries_table
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LinesTable}
              - !If
                - HasOperatorCompany
                - { Effect: Allow, Action: "sqs:SendMessage*", Resource: !GetAtt EventsQueue.Arn }
                - !Ref AWS::NoValue

  AdminRole:
    Type: AWS::IAM::Role
    DependsOn: ParametersAndArchitectureCheck
    Properties:
      AssumeRolePolicyDocument: *assumed_by_lambda
      ManagedPolicyArns: [!Ref LoggingPolicy]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:Scan, dynamodb:PutItem]
                Resource:
                  - *webhooks_table
                  - *deliveries_table
              - Effect: Allow
                Action: [dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: *webhooks_table
              - Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: *deliveries_table
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: *events_table
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:Scan, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: *accounts_table
              - Effect: Allow
                Action: dynamodb:Scan
                Resource:
                  - !If
                    - UsesKeptData
                    - !Sub "${KeptWebhooksTableArn}/index/troubled"
                    - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${WebhooksTable}${WebhooksTableSuffix}/index/troubled
                  - *owed_index_of_accounts
              - Effect: Allow
                Action: dynamodb:Query
                Resource:
                  - *failures_index_of_deliveries
                  - &external_id_index_of_events !If
                    - UsesKeptData
                    - !Sub "${KeptEventsTableArn}/index/externalId"
                    - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${EventsTable}${EventsTableSuffix}/index/externalId
              - Effect: Allow
                Action: sqs:SendMessage*
                Resource:
                  - !GetAtt EventsQueue.Arn
                  - *ordered_queue
                  - !GetAtt DeliveriesQueue.Arn
                  - !GetAtt RetriesQueue.Arn
                  - !GetAtt JobsQueue.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility]
                Resource: !GetAtt RejectedQueue.Arn
              - Effect: Allow
                Action: sqs:GetQueueAttributes
                Resource:
                  - !GetAtt EventsQueue.Arn
                  - !GetAtt RejectedQueue.Arn
                  - !GetAtt DeliveriesQueue.Arn
                  - !GetAtt RetriesQueue.Arn
                  - !GetAtt JobsQueue.Arn
                  - !GetAtt LinesQueue.Arn
                  - !GetAtt EventsDeadLetterQueue.Arn
                  - !GetAtt DeliveriesDeadLetterQueue.Arn
                  - !GetAtt RetriesDeadLetterQueue.Arn
                  - !GetAtt JobsDeadLetterQueue.Arn
                  - !GetAtt LinesDeadLetterQueue.Arn
                  - *ordered_queue
                  - &ordered_dead_letters !If [HasOrderedEvents, !GetAtt OrderedEventsDeadLetterQueue.Arn, !Ref AWS::NoValue]
              - Effect: Allow
                Action: [secretsmanager:GetSecretValue, secretsmanager:PutSecretValue]
                Resource: !If [UsesKeptData, !Ref KeptSealingSecretArn, !GetAtt SealingSecret.Id]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LinesTable}
              - *assume_companies_roles
              - *never_own_roles

  PortalRole:
    Type: AWS::IAM::Role
    DependsOn: ParametersAndArchitectureCheck
    Condition: HasPortal
    Properties:
      AssumeRolePolicyDocument: *assumed_by_lambda
      ManagedPolicyArns: [!Ref LoggingPolicy]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem]
                Resource:
                  - *webhooks_table
                  - *deliveries_table
              - Effect: Allow
                Action: [dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: *webhooks_table
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: *events_table
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: *accounts_table
              - Effect: Allow
                Action: dynamodb:Query
                Resource: [*failures_index_of_deliveries, *external_id_index_of_events]
              - Effect: Allow
                Action: sqs:SendMessage*
                Resource: [!GetAtt RetriesQueue.Arn, !GetAtt JobsQueue.Arn]
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !If [UsesKeptData, !Ref KeptSealingSecretArn, !GetAtt SealingSecret.Id]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LinesTable}
              - *assume_companies_roles
              - *never_own_roles

  SvixApiRole:
    Type: AWS::IAM::Role
    DependsOn: ParametersAndArchitectureCheck
    Condition: HasSvixApi
    Properties:
      AssumeRolePolicyDocument: *assumed_by_lambda
      ManagedPolicyArns: [!Ref LoggingPolicy]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem]
                Resource:
                  - *webhooks_table
                  - *deliveries_table
              - Effect: Allow
                Action: dynamodb:DeleteItem
                Resource: *webhooks_table
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: *events_table
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:Scan, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: *accounts_table
              - Effect: Allow
                Action: dynamodb:Query
                Resource: *failures_index_of_deliveries
              - Effect: Allow
                Action: sqs:SendMessage*
                Resource: [!GetAtt DeliveriesQueue.Arn, !GetAtt RetriesQueue.Arn, !GetAtt JobsQueue.Arn]
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !If [UsesKeptData, !Ref KeptSealingSecretArn, !GetAtt SealingSecret.Id]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LinesTable}

  JobsRole:
    Type: AWS::IAM::Role
    DependsOn: ParametersAndArchitectureCheck
    Properties:
      AssumeRolePolicyDocument: *assumed_by_lambda
      ManagedPolicyArns: [!Ref LoggingPolicy]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt JobsQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage*
                Resource: [!GetAtt JobsQueue.Arn, !GetAtt DeliveriesQueue.Arn, !GetAtt RetriesQueue.Arn]
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !If [UsesKeptData, !Ref KeptSealingSecretArn, !GetAtt SealingSecret.Id]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:Scan, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: *webhooks_table
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Scan, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: *events_table
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:Scan, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: *deliveries_table
              - Effect: Allow
                Action: dynamodb:Query
                Resource: *failures_index_of_deliveries
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:Scan, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: *accounts_table
              - Effect: Allow
                Action: [dynamodb:Query, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LinesTable}

  # == Policies to attach to your own roles ==

  ProducerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: !Sub Publish events to ${AWS::StackName}
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [sqs:SendMessage*, sqs:GetQueueUrl, sqs:GetQueueAttributes]
            Resource: [!GetAtt EventsQueue.Arn, *ordered_queue]

  LinksPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: !Sub Keep the members, and make the portal links, of ${AWS::StackName}
      PolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: "lambda:InvokeFunction", Resource: !Ref LinksAlias }]

  ReadPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: !Sub Run the commands that only read the data of ${AWS::StackName}
      PolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: "lambda:InvokeFunction", Resource: !Ref ReadAlias }]

  OperatorPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: !Sub Run commands, watch the dashboard, read logs and redrive the queues of ${AWS::StackName}
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [lambda:InvokeFunction, lambda:GetFunction, lambda:GetFunctionConfiguration]
            Resource:
              - !GetAtt AdminFunction.Arn
              - !GetAtt IngestFunction.Arn
              - !GetAtt DeliverFunction.Arn
              - !GetAtt SuspendCheckFunction.Arn
              - !GetAtt JobsFunction.Arn
              - !If [HasPortal, !GetAtt PortalFunction.Arn, !Ref AWS::NoValue]
              - !If [HasSvixApi, !GetAtt SvixApiFunction.Arn, !Ref AWS::NoValue]
          - Effect: Allow
            Action: [cloudformation:DescribeStacks, cloudformation:ListStackResources]
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${AWS::StackName}/*
          - Effect: Allow
            Action: sns:ListSubscriptionsByTopic
            Resource: !Ref AlarmTopic
          - Effect: Allow
            Action: [logs:StartQuery, logs:GetQueryResults, logs:FilterLogEvents, logs:GetLogEvents, logs:DescribeLogStreams]
            Resource:
              - !GetAtt Logs.Arn
              - !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${Logs}
          - Effect: Allow
            Action:
              - sqs:GetQueueAttributes
              - sqs:ReceiveMessage
              - sqs:DeleteMessage
              - sqs:StartMessageMoveTask
              - sqs:CancelMessageMoveTask
              - sqs:ListMessageMoveTasks
            Resource:
              - !GetAtt RejectedQueue.Arn
              - !GetAtt EventsDeadLetterQueue.Arn
              - !GetAtt DeliveriesDeadLetterQueue.Arn
              - !GetAtt RetriesDeadLetterQueue.Arn
              - !GetAtt JobsDeadLetterQueue.Arn
              - !GetAtt LinesDeadLetterQueue.Arn
              - *ordered_dead_letters
          - Effect: Allow
            Action: [sqs:GetQueueAttributes, sqs:SendMessage]
            Resource:
              - *ordered_queue
              - !GetAtt EventsQueue.Arn
              - !GetAtt DeliveriesQueue.Arn
              - !GetAtt RetriesQueue.Arn
              - !GetAtt JobsQueue.Arn
              - !GetAtt LinesQueue.Arn
          # The console's lists and graphs, and what the doctor reads of the account.
          - Effect: Allow
            Action:
              - cloudwatch:DescribeAlarms
              - cloudwatch:GetDashboard
              - cloudwatch:GetMetricData
              - cloudwatch:ListDashboards
              - lambda:GetAccountSettings
              - lambda:ListEventSourceMappings
              - lambda:ListFunctions
              - logs:DescribeLogGroups
              - logs:DescribeQueryDefinitions
              - logs:StopQuery
              - scheduler:GetSchedule
              - ses:GetIdentityVerificationAttributes
              - ses:GetSendQuota
              - sqs:ListQueues
            Resource: "*"

  # == Queues ==
  # Visibility is six times the function's time-out. A dead-letter queue keeps the clock of the first
  # enqueue, so its source keeps messages for less than its 14 days.

  EventsQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MaximumMessageSize: 1048576
      MessageRetentionPeriod: 864000
      VisibilityTimeout: 360
      RedrivePolicy: { deadLetterTargetArn: !GetAtt EventsDeadLetterQueue.Arn, maxReceiveCount: 12 }

  EventsQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasOtherSenders
    Properties:
      Queues: [!Ref EventsQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - !If
            - HasTopics
            - Effect: Allow
              Principal: { Service: sns.amazonaws.com }
              Action: sqs:SendMessage
              Resource: !GetAtt EventsQueue.Arn
              Condition: { ArnEquals: { "aws:SourceArn": !Ref EventTopicArns } }
            - !Ref AWS::NoValue
          - !If
            - HasRules
            - Effect: Allow
              Principal: { Service: events.amazonaws.com }
              Action: sqs:SendMessage
              Resource: !GetAtt EventsQueue.Arn
              Condition: { ArnEquals: { "aws:SourceArn": !Ref EventRuleArns } }
            - !Ref AWS::NoValue
          - !If
            - HasProducerPrincipals
            - Effect: Allow
              Principal: { AWS: !Ref ProducerPrincipals }
              Action: sqs:SendMessage
              Resource: !GetAtt EventsQueue.Arn
            - !Ref AWS::NoValue

  EventsDeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # It does not deduplicate by content, which would drop in silence an event that equals an earlier one.
  OrderedEventsQueue:
    Type: AWS::SQS::Queue
    Condition: HasOrderedEvents
    Properties:
      FifoQueue: true
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      SqsManagedSseEnabled: true
      MaximumMessageSize: 1048576
      MessageRetentionPeriod: 864000
      VisibilityTimeout: 360
      RedrivePolicy: { deadLetterTargetArn: !GetAtt OrderedEventsDeadLetterQueue.Arn, maxReceiveCount: 12 }

  OrderedEventsQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasOrderedProducerPrincipals
    Properties:
      Queues: [!Ref OrderedEventsQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { AWS: !Ref ProducerPrincipals }
            Action: sqs:SendMessage
            Resource: !GetAtt OrderedEventsQueue.Arn

  OrderedEventsDeadLetterQueue:
    Type: AWS::SQS::Queue
    Condition: HasOrderedEvents
    Properties:
      FifoQueue: true
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  DeliveriesQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 864000
      VisibilityTimeout: 720
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeliveriesDeadLetterQueue.Arn, maxReceiveCount: 12 }

  DeliveriesDeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  RetriesQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 864000
      VisibilityTimeout: 720
      RedrivePolicy: { deadLetterTargetArn: !GetAtt RetriesDeadLetterQueue.Arn, maxReceiveCount: 12 }

  RetriesDeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  JobsQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 864000
      VisibilityTimeout: 360
      RedrivePolicy: { deadLetterTargetArn: !GetAtt JobsDeadLetterQueue.Arn, maxReceiveCount: 12 }

  JobsDeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  LinesQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 864000
      VisibilityTimeout: 720
      RedrivePolicy: { deadLetterTargetArn: !GetAtt LinesDeadLetterQueue.Arn, maxReceiveCount: 12 }

  LinesDeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  RejectedQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MaximumMessageSize: 1048576
      MessageRetentionPeriod: 1209600

  # == Data ==
  # It outlives the stack. DynamoDB encrypts every table: SSEEnabled only picks a key in this account, which a first
  # table can overtake. It is false and not absent, since removing it can fail an upgrade.

  WebhooksTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      SSESpecification: { SSEEnabled: false }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: expiresAt, Enabled: true }
      AttributeDefinitions:
        - { AttributeName: companyId, AttributeType: S }
        - { AttributeName: webhookId, AttributeType: S }
        - { AttributeName: troubled, AttributeType: S }
        - { AttributeName: checkAt, AttributeType: S }
        - { AttributeName: status, AttributeType: S }
      KeySchema:
        - { AttributeName: companyId, KeyType: HASH }
        - { AttributeName: webhookId, KeyType: RANGE }
      GlobalSecondaryIndexes:
        - IndexName: due
          Projection: { ProjectionType: KEYS_ONLY }
          KeySchema:
            - { AttributeName: troubled, KeyType: HASH }
            - { AttributeName: checkAt, KeyType: RANGE }
        - IndexName: troubled
          Projection: { ProjectionType: KEYS_ONLY }
          KeySchema:
            - { AttributeName: troubled, KeyType: HASH }
            - { AttributeName: status, KeyType: RANGE }

  EventsTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      SSESpecification: { SSEEnabled: false }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: expiresAt, Enabled: true }
      AttributeDefinitions:
        - { AttributeName: eventKey, AttributeType: S }
        - { AttributeName: externalId, AttributeType: S }
      KeySchema:
        - { AttributeName: eventKey, KeyType: HASH }
      GlobalSecondaryIndexes:
        - IndexName: externalId
          # Enough to sort and narrow an id's events before any is read.
          Projection: { ProjectionType: INCLUDE, NonKeyAttributes: [eventId, eventType, acceptedAt, at] }
          KeySchema:
            - { AttributeName: externalId, KeyType: HASH }
            - { AttributeName: eventKey, KeyType: RANGE }

  DeliveriesTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      SSESpecification: { SSEEnabled: false }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: expiresAt, Enabled: true }
      AttributeDefinitions:
        - { AttributeName: webhookKey, AttributeType: S }
        - { AttributeName: deliveryId, AttributeType: S }
        - { AttributeName: failureId, AttributeType: S }
      KeySchema:
        - { AttributeName: webhookKey, KeyType: HASH }
        - { AttributeName: deliveryId, KeyType: RANGE }
      GlobalSecondaryIndexes:
        - IndexName: failures
          Projection: { ProjectionType: KEYS_ONLY }
          KeySchema:
            - { AttributeName: webhookKey, KeyType: HASH }
            - { AttributeName: failureId, KeyType: RANGE }

  AccountsTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      SSESpecification: { SSEEnabled: false }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: expiresAt, Enabled: true }
      AttributeDefinitions:
        - { AttributeName: companyId, AttributeType: S }
        - { AttributeName: itemId, AttributeType: S }
        - { AttributeName: owed, AttributeType: S }
        - { AttributeName: dueAt, AttributeType: S }
      KeySchema:
        - { AttributeName: companyId, KeyType: HASH }
        - { AttributeName: itemId, KeyType: RANGE }
      GlobalSecondaryIndexes:
        - IndexName: owed
          Projection: { ProjectionType: KEYS_ONLY }
          KeySchema:
            - { AttributeName: owed, KeyType: HASH }
            - { AttributeName: dueAt, KeyType: RANGE }

  LinesTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      SSESpecification: { SSEEnabled: false }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: expiresAt, Enabled: true }
      AttributeDefinitions:
        - { AttributeName: lineKey, AttributeType: S }
        - { AttributeName: place, AttributeType: S }
        - { AttributeName: waiting, AttributeType: S }
        - { AttributeName: wakeAt, AttributeType: S }
      KeySchema:
        - { AttributeName: lineKey, KeyType: HASH }
        - { AttributeName: place, KeyType: RANGE }
      GlobalSecondaryIndexes:
        - IndexName: due
          Projection: { ProjectionType: KEYS_ONLY }
          KeySchema:
            - { AttributeName: waiting, KeyType: HASH }
            - { AttributeName: wakeAt, KeyType: RANGE }

  SealingSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: !Sub Seals the webhook secrets of ${AWS::StackName}. Without it they cannot be read.
      # Never change this block: CloudFormation would generate a new key in place of those in use.
      GenerateSecretString:
        SecretStringTemplate: "{}"
        GenerateStringKey: "1"
        PasswordLength: 64
        ExcludePunctuation: true

  # == Alarms ==

  AlarmTopic:
    Type: AWS::SNS::Topic
    Properties:
      Subscription: [{ Protocol: email, Endpoint: !Ref OperatorEmail }]

  EventsDeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties: &queue_is_not_empty
      AlarmDescription: Events could not be ingested. See EventsDeadLetterAlarm in the runbook.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt EventsDeadLetterQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  OrderedEventsDeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasOrderedEvents
    Properties:
      <<: *queue_is_not_empty
      AlarmDescription: Ordered events could not be ingested. See OrderedEventsDeadLetterAlarm in the runbook.
      Dimensions: [{ Name: QueueName, Value: !GetAtt OrderedEventsDeadLetterQueue.QueueName }]

  DeliveriesDeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *queue_is_not_empty
      AlarmDescription: First attempts could not be made. See DeliveriesDeadLetterAlarm in the runbook.
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeliveriesDeadLetterQueue.QueueName }]

  RetriesDeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *queue_is_not_empty
      AlarmDescription: Retries or resends could not be made. See RetriesDeadLetterAlarm in the runbook.
      Dimensions: [{ Name: QueueName, Value: !GetAtt RetriesDeadLetterQueue.QueueName }]

  JobsDeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *queue_is_not_empty
      AlarmDescription: A job cannot go on. See JobsDeadLetterAlarm in the runbook.
      Dimensions: [{ Name: QueueName, Value: !GetAtt JobsDeadLetterQueue.QueueName }]

  LinesDeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *queue_is_not_empty
      AlarmDescription: A runner cannot start. See LinesDeadLetterAlarm in the runbook.
      Dimensions: [{ Name: QueueName, Value: !GetAtt LinesDeadLetterQueue.QueueName }]

  RejectedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *queue_is_not_empty
      AlarmDescription: Events were refused. See RejectedAlarm in the runbook.
      Dimensions: [{ Name: QueueName, Value: !GetAtt RejectedQueue.QueueName }]

  # A message may be delayed for 15 minutes on purpose.
  EventsOldestMessageAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties: &queue_is_behind
      <<: *queue_is_not_empty
      AlarmDescription: A message has waited for over 20 minutes. See OldestMessageAlarm in the runbook.
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt EventsQueue.QueueName }]
      Threshold: 1200

  OrderedEventsOldestMessageAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasOrderedEvents
    Properties:
      <<: *queue_is_behind
      Dimensions: [{ Name: QueueName, Value: !GetAtt OrderedEventsQueue.QueueName }]

  DeliveriesOldestMessageAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *queue_is_behind
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeliveriesQueue.QueueName }]

  RetriesOldestMessageAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *queue_is_behind
      Dimensions: [{ Name: QueueName, Value: !GetAtt RetriesQueue.QueueName }]

  JobsOldestMessageAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *queue_is_behind
      Dimensions: [{ Name: QueueName, Value: !GetAtt JobsQueue.QueueName }]

  LinesOldestMessageAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *queue_is_behind
      Dimensions: [{ Name: QueueName, Value: !GetAtt LinesQueue.QueueName }]

  IngestErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties: &function_failed
      AlarmDescription: The function failed. See FunctionErrorsAlarm in the runbook.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref IngestFunction }]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 5
      DatapointsToAlarm: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DeliverErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *function_failed
      Dimensions: [{ Name: FunctionName, Value: !Ref DeliverFunction }]

  SuspendCheckErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *function_failed
      Dimensions: [{ Name: FunctionName, Value: !Ref SuspendCheckFunction }]

  AdminErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *function_failed
      Dimensions: [{ Name: FunctionName, Value: !Ref AdminFunction }]

  JobsErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *function_failed
      Dimensions: [{ Name: FunctionName, Value: !Ref JobsFunction }]

  PortalErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasPortal
    Properties:
      <<: *function_failed
      Dimensions: [{ Name: FunctionName, Value: !Ref PortalFunction }]

  SvixApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasSvixApi
    Properties:
      <<: *function_failed
      Dimensions: [{ Name: FunctionName, Value: !Ref SvixApiFunction }]

  IngestThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties: &function_was_throttled
      <<: *function_failed
      AlarmDescription: Lambda had no room for the function. See ThrottlesAlarm in the runbook.
      MetricName: Throttles

  DeliverThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *function_was_throttled
      Dimensions: [{ Name: FunctionName, Value: !Ref DeliverFunction }]

  MailFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties: &pombo_counted_one
      AlarmDescription: SES did not take a mail. See MailFailuresAlarm in the runbook.
      Namespace: Pombo
      MetricName: MailFailed
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # Records that fail one by one, and the portal's 500s, move none of AWS's own metrics.
  FaultsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *pombo_counted_one
      AlarmDescription: Work failed through a fault of Pombo or of AWS. See FaultsAlarm in the runbook.
      MetricName: Fault
      Period: 60
      EvaluationPeriods: 5
      DatapointsToAlarm: 1

  UnsignedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *pombo_counted_one
      AlarmDescription: Deliveries are held because they cannot be signed. See UnsignedAlarm in the runbook.
      MetricName: Unsigned

  SweepStoppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *pombo_counted_one
      AlarmDescription: No suspension sweep has finished for 10 minutes. See SweepStoppedAlarm in the runbook.
      MetricName: Sweep
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      EvaluationPeriods: 2
      TreatMissingData: breaching

  # == The console ==

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "x": 0, "y": 0, "width": 8, "height": 6, "properties": {
           "title": "Events", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
            ["Pombo", "Accepted", "Stack", "${AWS::StackName}"],
            ["Pombo", "Duplicate", "Stack", "${AWS::StackName}"],
            ["Pombo", "Unmatched", "Stack", "${AWS::StackName}"],
            ["Pombo", "Refused", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "x": 8, "y": 0, "width": 8, "height": 6, "properties": {
           "title": "Attempts", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
            ["Pombo", "AttemptSucceeded", "Stack", "${AWS::StackName}"],
            ["Pombo", "AttemptFailed", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "x": 16, "y": 0, "width": 8, "height": 6, "properties": {
           "title": "Time to the first attempt", "region": "${AWS::Region}", "stat": "p99", "period": 300, "metrics": [
            ["Pombo", "TimeToFirstAttempt", "Stack", "${AWS::StackName}", {"stat": "p50", "label": "p50"}],
            ["Pombo", "TimeToFirstAttempt", "Stack", "${AWS::StackName}", {"stat": "p99", "label": "p99"}]]}},
          {"type": "metric", "x": 0, "y": 6, "width": 8, "height": 6, "properties": {
           "title": "Trouble", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
            ["Pombo", "Abandoned", "Stack", "${AWS::StackName}"],
            ["Pombo", "Held", "Stack", "${AWS::StackName}"],
            ["Pombo", "Suspended", "Stack", "${AWS::StackName}"],
            ["Pombo", "MailFailed", "Stack", "${AWS::StackName}"],
            ["Pombo", "Fault", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "x": 8, "y": 6, "width": 8, "height": 6, "properties": {
           "title": "Messages waiting", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${EventsQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeliveriesQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${RetriesQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${LinesQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${JobsQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${RejectedQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${EventsDeadLetterQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeliveriesDeadLetterQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${RetriesDeadLetterQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${LinesDeadLetterQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${JobsDeadLetterQueue.QueueName}"]]}},
          {"type": "metric", "x": 16, "y": 6, "width": 8, "height": 6, "properties": {
           "title": "Age of the oldest message", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
            ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${EventsQueue.QueueName}"],
            ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${DeliveriesQueue.QueueName}"],
            ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${RetriesQueue.QueueName}"],
            ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${LinesQueue.QueueName}"],
            ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${JobsQueue.QueueName}"]]}},
          {"type": "custom", "x": 0, "y": 12, "width": 24, "height": 16, "properties": {
           "title": "Companies", "endpoint": "${AdminFunction.Arn}",
           "updateOn": {"refresh": false, "resize": false, "timeRange": false}}}
        ]}

  EventStoryQuery:
    Type: AWS::Logs::QueryDefinition
    Properties:
      Name: !Sub ${AWS::StackName}/What happened to this event?
      LogGroupNames: [!Ref Logs]
      QueryString: |
        fields @timestamp, message, eventType, deliveryId, number, outcome, status, reason, fault
        | filter eventId = "EVENT_ID" or messageId = "EVENT_ID"
        | sort @timestamp asc

  FailingCompaniesQuery:
    Type: AWS::Logs::QueryDefinition
    Properties:
      Name: !Sub ${AWS::StackName}/Whose attempts are failing?
      LogGroupNames: [!Ref Logs]
      QueryString: |
        filter message = "attempt" and outcome not like /^2/
        | stats count(*) as attempts by companyId, outcome
        | sort attempts desc

  UnmatchedQuery:
    Type: AWS::Logs::QueryDefinition
    Properties:
      Name: !Sub ${AWS::StackName}/What does nobody listen to?
      LogGroupNames: [!Ref Logs]
      QueryString: |
        filter message = "unmatched"
        | stats count(*) as events by companyId, eventType, didYouMean
        | sort events desc

  FaultsQuery:
    Type: AWS::Logs::QueryDefinition
    Properties:
      Name: !Sub ${AWS::StackName}/What is going wrong in Pombo?
      LogGroupNames: [!Ref Logs]
      QueryString: |
        fields @timestamp, message, fault, cause, companyId, webhookId, messageId
        | filter level = "ERROR"
        | sort @timestamp desc

  TestEventRegistry:
    Type: AWS::EventSchemas::Registry
    Condition: OwnsTestEventRegistry
    # Every function in the account shares it.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      RegistryName: lambda-testevent-schemas

  AdminTestEvents:
    Type: AWS::EventSchemas::Schema
    Condition: HasTestEvents
    Properties:
      RegistryName: !If [OwnsTestEventRegistry, !GetAtt TestEventRegistry.RegistryName, lambda-testevent-schemas]
      SchemaName: !Sub _${AdminFunction}-schema
      Type: OpenApi3
      Content: |
        {"openapi": "3.0.0", "info": {"version": "1.0.0", "title": "Event"}, "paths": {},
         "components": {"schemas": {"Event": {"type": "object"}}, "examples": {
          "createWebhook": {"value": {"command": "createWebhook", "companyId": 42, "url": "https://example.com/hook",
            "eventTypes": ["invoice.*"]}},
          "getWebhook": {"value": {"command": "getWebhook", "companyId": 42, "webhookId": "wh_ID"}},
          "updateWebhook": {"value": {"command": "updateWebhook", "companyId": 42, "webhookId": "wh_ID",
            "headers": {"Authorization": "Bearer TOKEN"}}},
          "pauseWebhook": {"value": {"command": "pauseWebhook", "companyId": 42, "webhookId": "wh_ID"}},
          "reactivateWebhook": {"value": {"command": "reactivateWebhook", "companyId": 42, "webhookId": "wh_ID"}},
          "deleteWebhook": {"value": {"command": "deleteWebhook", "companyId": 42, "webhookId": "wh_ID"}},
          "regenerateSecret": {"value": {"command": "regenerateSecret", "companyId": 42, "webhookId": "wh_ID"}},
          "listWebhooks": {"value": {"command": "listWebhooks", "companyId": 42}},
          "sendTest": {"value": {"command": "sendTest", "companyId": 42, "webhookId": "wh_ID"}},
          "listDeliveries": {"value": {"command": "listDeliveries", "companyId": 42, "status": ["abandoned", "held"]}},
          "listHeldUpKeys": {"value": {"command": "listHeldUpKeys", "companyId": 42, "webhookId": "wh_ID"}},
          "getDelivery": {"value": {"command": "getDelivery", "companyId": 42, "deliveryId": "dlv_ID"}},
          "resendDelivery": {"value": {"command": "resendDelivery", "companyId": 42, "deliveryId": "dlv_ID"}},
          "previewDelivery": {"value": {"command": "previewDelivery", "companyId": 42, "deliveryId": "dlv_ID"}},
          "pollWebhook": {"value": {"command": "pollWebhook", "companyId": 42, "webhookId": "wh_ID"}},
          "getAwsSetup": {"value": {"command": "getAwsSetup", "companyId": 42, "arn": "arn:aws:sqs:us-east-1:111122223333:orders"}},
          "listEvents": {"value": {"command": "listEvents", "companyId": 42, "externalId": "INV-77"}},
          "getEvent": {"value": {"command": "getEvent", "companyId": 42, "eventId": "EVENT_ID"}},
          "previewRouting": {"value": {"command": "previewRouting", "companyId": 42, "eventTypes": ["invoice.*"],
            "filter": {"currency": ["usd"]}}},
          "backfill": {"value": {"command": "backfill", "companyId": 42, "webhookId": "wh_ID", "from": "2026-03-01T00:00:00Z"}},
          "publishEvent": {"value": {"command": "publishEvent",
            "event": {"id": "evt-1001", "companyId": 42, "type": "invoice.paid", "data": {}}}},
          "traceEvent": {"value": {"command": "traceEvent", "companyId": 42, "eventId": "EVENT_ID"}},
          "getStats": {"value": {"command": "getStats", "companyId": 42, "step": "day"}},
          "resendMany": {"value": {"command": "resendMany", "companyId": 42, "from": "2026-03-01T00:00:00Z",
            "perSecond": 10}},
          "resendAll": {"value": {"command": "resendAll", "from": "2026-03-01T00:00:00Z", "to": "2026-03-01T06:00:00Z"}},
          "dismissMissed": {"value": {"command": "dismissMissed", "companyId": 42, "webhookId": "wh_ID"}},
          "listMissed": {"value": {"command": "listMissed"}},
          "getJob": {"value": {"command": "getJob", "companyId": 42, "jobId": "job_ID"}},
          "listJobs": {"value": {"command": "listJobs", "companyId": 42}},
          "cancelJob": {"value": {"command": "cancelJob", "companyId": 42, "jobId": "job_ID"}},
          "eraseEvent": {"value": {"command": "eraseEvent", "companyId": 42, "eventId": "EVENT_ID"}},
          "eraseCompany": {"value": {"command": "eraseCompany", "companyId": "COMPANY_TO_ERASE"}},
          "putMember": {"value": {"command": "putMember", "companyId": 42, "email": "ana@example.com",
            "manageIntegrations": true}},
          "removeMember": {"value": {"command": "removeMember", "companyId": 42, "email": "ana@example.com"}},
          "listMembers": {"value": {"command": "listMembers", "companyId": 42}},
          "listNotifications": {"value": {"command": "listNotifications", "companyId": 42, "email": "ana@example.com"}},
          "markNotificationRead": {"value": {"command": "markNotificationRead", "companyId": 42,
            "notificationId": "ntf_ID"}},
          "createPortalLink": {"value": {"command": "createPortalLink", "companyId": 42, "email": "ana@example.com"}},
          "createApiKey": {"value": {"command": "createApiKey", "companyId": 42, "name": "Monitoring",
            "readOnly": true}},
          "listApiKeys": {"value": {"command": "listApiKeys", "companyId": 42}},
          "revokeApiKey": {"value": {"command": "revokeApiKey", "companyId": 42, "keyId": "key_ID"}},
          "listAudit": {"value": {"command": "listAudit", "companyId": 42}},
          "listEventTypes": {"value": {"command": "listEventTypes"}},
          "putEventType": {"value": {"command": "putEventType", "name": "orders/create",
            "description": "An order was placed.", "sample": {"id": "test-order"}}},
          "removeEventType": {"value": {"command": "removeEventType", "name": "orders/create"}},
          "listRegisteredTypes": {"value": {"command": "listRegisteredTypes"}},
          "checkEventTypes": {"value": {"command": "checkEventTypes", "types": [{"name": "orders/create"}]}},
          "getStatus": {"value": {"command": "getStatus"}},
          "checkEvents": {"value": {"command": "checkEvents",
            "messages": ["{\"companyId\": 42, \"type\": \"invoice.paid\", \"data\": {}}"]}},
          "setShadow": {"value": {"command": "setShadow", "companyId": 42, "webhookId": "wh_ID", "shadow": false}},
          "replaceWebhook": {"value": {"command": "replaceWebhook", "companyId": 42, "webhookId": "wh_ID",
            "url": "https://example.com/hook", "eventTypes": ["*"], "dryRun": true}},
          "checkCommands": {"value": {"command": "checkCommands",
            "commands": [{"command": "createWebhook", "companyId": 42, "url": "https://example.com/", "eventType": "*"}]}},
          "putCompany": {"value": {"command": "putCompany", "companyId": 42, "name": "Acme",
            "returnUrl": "https://app.example.com/settings/webhooks"}},
          "getCompany": {"value": {"command": "getCompany", "companyId": 42}},
          "listCompanies": {"value": {"command": "listCompanies"}},
          "createOperatorKey": {"value": {"command": "createOperatorKey", "name": "Backend"}},
          "listOperatorKeys": {"value": {"command": "listOperatorKeys"}},
          "revokeOperatorKey": {"value": {"command": "revokeOperatorKey", "keyId": "key_ID"}},
          "listRejected": {"value": {"command": "listRejected"}},
          "replayRejected": {"value": {"command": "replayRejected"}},
          "discardRejected": {"value": {"command": "discardRejected", "messageId": "MESSAGE_ID"}},
          "listSuspended": {"value": {"command": "listSuspended"}},
          "listFailing": {"value": {"command": "listFailing"}},
          "requeueStranded": {"value": {"command": "requeueStranded", "asJob": true}},
          "rotateKey": {"value": {"command": "rotateKey", "asJob": true}},
          "help": {"value": {"command": "help"}}
        }}}

Outputs:
  EventsQueueUrl:
    Description: Where the producer publishes events
    Value: !Ref EventsQueue
  EventsQueueArn:
    Value: !GetAtt EventsQueue.Arn
  OrderedEventsQueueUrl:
    Condition: HasOrderedEvents
    Description: Where the producer publishes events whose order matters
    Value: !Ref OrderedEventsQueue
  RejectedQueueUrl:
    Description: Where refused events wait, each with its reason
    Value: !Ref RejectedQueue
  AdminFunctionName:
    Description: The function that runs commands
    Value: !Ref AdminFunction
  PortalUrl:
    Condition: HasPortal
    Description: The panel, and the REST API under /v1
    Value: !If
      - HasPortalDomain
      - !Sub https://${PortalDomain}/
      - !If [HasPortalUrl, !GetAtt PortalFunctionUrl.FunctionUrl, !Sub "${PortalApi.ApiEndpoint}/"]
  PortalApiUrl:
    Condition: HasPortalUrl
    Description: The portal's throttled address, which becomes PortalUrl when Portal is set to api
    Value: !Sub ${PortalApi.ApiEndpoint}/
  PortalDomainTarget:
    Condition: HasPortalDomain
    Description: Point a CNAME or an alias record for PortalDomain at this
    Value: !GetAtt PortalApiDomain.RegionalDomainName
  SvixApiUrl:
    Condition: HasSvixApi
    Description: The server URL for Svix's client libraries
    Value: !GetAtt SvixHttpApi.ApiEndpoint
  LogGroupName:
    Description: The logs of every function
    Value: !Ref Logs
  DashboardName:
    Description: The CloudWatch dashboard
    Value: !Ref Dashboard
  AlarmTopicArn:
    Description: Where alarms go. The operator's address is subscribed, and must confirm.
    Value: !Ref AlarmTopic
  ProducerPolicyArn:
    Description: Attach this to the role that publishes events
    Value: !Ref ProducerPolicy
  OperatorPolicyArn:
    Description: Attach this to the people who run Pombo
    Value: !Ref OperatorPolicy
  LinksFunctionArn:
    Description: The admin function, for members and portal links only
    Value: !Ref LinksAlias
  LinksPolicyArn:
    Description: Attach this to the role that signs people in to the panel
    Value: !Ref LinksPolicy
  ReadFunctionArn:
    Description: The admin function, for reading only
    Value: !Ref ReadAlias
  ReadPolicyArn:
    Description: Attach this to support staff
    Value: !Ref ReadPolicy
