//! Reading and checking a webhook's destination, and the set-up that an AWS one needs.

use serde::Serialize;
use serde_json::Value;

use super::proofs::check_proofs_suit;
use crate::{
    aws::{
        company_accounts::{CallError, CompanyAccounts},
        keyring::random,
    },
    base::{
        refusal::{Reason, Refusal},
        text::{Quoted, quoted},
    },
    operations::{
        arguments::{Argument, Arguments, BadArgument},
        caller::Caller,
        command::commands,
        error::Result,
        schemas::Schemas,
    },
    reasons, request,
    rules::webhook::{
        WebhookSettings,
        aws_target::{AwsTarget, ROLE_PREFIX, Resource, RoleArn},
        destination::{Destination, DestinationView},
        outcome::SendError,
    },
    services::Services,
};

commands! {
    /// Gives the external id and the two policies for the role through which a webhook sends to a
    /// queue, a topic or a bus.
    GetAwsSetup { arn: Resource } -> AwsSetup,
    access: Manager, scope: OneCompany,
    example: {"arn": "arn:aws:sqs:us-east-1:111122223333:orders"};
}

reasons! {
    enum BadDestination {
        UnknownType { name: Quoted }: Invalid =>
            "{name} não é poll nem aws; para uma URL, use url",
            "{name} is not poll or aws; for a URL, give url";
        OtherKind: Invalid =>
            "um webhook não muda de tipo de destino; crie outro",
            "a webhook keeps its kind of destination; create another";
        OnlyForUrl: Invalid =>
            "só vale para um webhook com URL", "is only for a webhook that has a URL";
        NotForPoller: Invalid =>
            "não vale para um webhook por consulta, cujo receptor dita o ritmo e as tentativas",
            "is not for a polled webhook, whose receiver sets its own pace and tries again itself";
        NeedsOrder: Invalid =>
            "só vale para um webhook com entrega em ordem", "is only for an ordered webhook";
        AwsOff: Conflict =>
            "destinos na AWS não estão disponíveis aqui",
            "AWS destinations are not turned on here";
        NotAssumed: Invalid =>
            "não foi possível assumir a role; confira se ela existe e tem a política de confiança \
             com o seu ID externo, e espere alguns segundos após uma mudança",
            "the role could not be assumed; check that it exists and has the trust policy with \
             your external id, and allow a change some seconds";
        AnyExternalId: Invalid =>
            "a role pode ser assumida sem o seu ID externo, e assim outra empresa poderia usá-la; \
             ponha a condição sts:ExternalId na política de confiança",
            "the role can be assumed without your external id, so another company could use it; \
             put the condition sts:ExternalId in its trust policy";
        NoBus: Invalid => "o barramento não existe", "the bus does not exist";
        BusUnchecked { code: String }: Invalid =>
            "não foi possível ver se o barramento existe ({code}); confira a região, e dê à role \
             events:DescribeEventBus",
            "the bus could not be checked ({code}); check its region, and allow the role \
             events:DescribeEventBus";
    }
}

/// A destination as it is given. No argument can set the external id.
#[derive(Clone)]
pub enum GivenDestination {
    Poll,
    Aws { arn: Resource, role_arn: RoleArn },
}

request! {
    struct PollFields {}
}

request! {
    struct AwsFields { arn: Resource, role_arn: RoleArn }
}

#[derive(Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AwsSetup {
    pub external_id: String,
    /// What the role's name must start with.
    pub role_prefix: &'static str,
    #[schema(value_type = Object)]
    pub trust_policy: Value,
    #[schema(value_type = Object)]
    pub policy: Value,
}

impl Argument for GivenDestination {
    const IS_TEXT: bool = false;

    fn read(value: Value) -> Result<Self, Refusal> {
        let mut fields = Arguments::new(value).map_err(|_| BadArgument::NotObject)?;
        let kind: String = fields.take("type")?;
        match kind.trim().to_lowercase().as_str() {
            "poll" => fields.all().map(|PollFields {}| Self::Poll),
            "aws" => fields
                .all()
                .map(|AwsFields { arn, role_arn }| Self::Aws { arn, role_arn }),
            _ => Err(BadDestination::UnknownType {
                name: quoted(&kind),
            }
            .about("type")),
        }
    }

    fn schema(schemas: &mut Schemas) -> Value {
        schemas.of::<DestinationView>()
    }
}

/// Reads the destination from `url` or `destination`, of which at most one may be given. It calls
/// nobody, so an AWS target has no external id until `Caller::admit_destination` gives it one.
pub(super) fn read_destination(
    url: Option<&str>,
    given: Option<&GivenDestination>,
    services: &Services,
) -> Result<Option<Destination>, Refusal> {
    let destination = match (url, given.cloned()) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => {
            return Err(BadArgument::Excludes { other: "url" }.about("destination"));
        }
        (Some(url), None) => {
            let url = services.settings.addresses.parse_url(url);
            Destination::Url(url.map_err(|cause| cause.about("url"))?)
        }
        (None, Some(GivenDestination::Poll)) => Destination::Poll,
        (None, Some(GivenDestination::Aws { arn, role_arn })) => {
            company_accounts(services)
                .and_then(|accounts| accounts.home.check_target(&arn, &role_arn))
                .map_err(|cause| cause.about("destination"))?;
            Destination::Aws(AwsTarget {
                resource: arn,
                role: role_arn,
                external_id: String::new(),
            })
        }
    };
    Ok(Some(destination))
}

/// Refuses a change from one kind of destination to another.
pub(super) fn check_same_kind(saved: &Destination, new: &Destination) -> Result<(), Refusal> {
    if new.is_of_the_kind_of(saved) {
        return Ok(());
    }
    let field = if new.url().is_some() {
        "url"
    } else {
        "destination"
    };
    Err(BadDestination::OtherKind.about(field))
}

/// Refuses a setting that the webhook's kind of destination would have to ignore.
pub(super) fn check_settings_suit(settings: &WebhookSettings) -> Result<(), Refusal> {
    let only_for_url = [
        ("headers", !settings.header_names.is_empty()),
        ("oauth", settings.oauth.is_some()),
        ("clientCertificate", settings.client_certificate.is_some()),
        ("trustedAuthority", settings.trusted_authority.is_some()),
    ];
    let not_for_poller = [
        ("perSecond", settings.limits.per_second.is_some()),
        ("maxInFlight", settings.limits.max_in_flight.is_some()),
        ("retrySchedule", settings.retry_schedule.is_some()),
        ("ordered", settings.ordered),
    ];

    if settings.destination.url().is_none()
        && let Some((field, _)) = only_for_url.iter().find(|(_, is_set)| *is_set)
    {
        return Err(BadDestination::OnlyForUrl.about(field));
    }
    if settings.destination == Destination::Poll
        && let Some((field, _)) = not_for_poller.iter().find(|(_, is_set)| *is_set)
    {
        return Err(BadDestination::NotForPoller.about(field));
    }
    if settings.latest_only && !settings.ordered {
        return Err(BadDestination::NeedsOrder.about("latestOnly"));
    }
    check_proofs_suit(settings)
}

fn company_accounts(services: &Services) -> Result<&CompanyAccounts, Refusal> {
    Ok(services
        .company_accounts
        .as_ref()
        .ok_or(BadDestination::AwsOff)?)
}

impl GetAwsSetup {
    async fn run(self, caller: &Caller<'_>) -> Result<AwsSetup> {
        let home = &company_accounts(caller.services)?.home;
        home.check_resource(&self.arn)?;

        let external_id = caller.aws_external_id().await?;
        Ok(AwsSetup {
            role_prefix: ROLE_PREFIX,
            trust_policy: home.trust_policy(&external_id),
            policy: self.arn.role_policy(),
            external_id,
        })
    }
}

impl Caller<'_> {
    /// Gives an AWS destination the company's own external id, and tries its role. Any other
    /// destination passes as it is.
    pub(super) async fn admit_destination(&self, destination: &mut Destination) -> Result<()> {
        let Destination::Aws(target) = destination else {
            return Ok(());
        };
        let accounts = company_accounts(self.services)?;
        target.external_id = self.aws_external_id().await?;

        let refusal = match accounts.check(target).await {
            Err(CallError::Own(fault)) => return Err(fault.into()),
            Err(CallError::Company {
                error: SendError::AwsRole,
                ..
            }) => BadDestination::NotAssumed.about("roleArn"),
            // This comes first, so that nothing is told of a bus through a role that is another's.
            _ if accounts.takes_any_external_id(target).await? => {
                BadDestination::AnyExternalId.about("roleArn")
            }
            Err(CallError::Company {
                error: SendError::AwsMissing,
                ..
            }) => BadDestination::NoBus.about("arn"),
            Err(CallError::Company { error, code }) => {
                let code = code.unwrap_or_else(|| error.to_string());
                BadDestination::BusUnchecked { code }.about("arn")
            }
            Ok(()) => return Ok(()),
        };
        Err(refusal.about("destination").into())
    }

    /// It is random, and not made from the company's id, which can be erased and used again.
    async fn aws_external_id(&self) -> Result<String> {
        let new = hex::encode(random::<16>()?);
        let companies = self.services.store.companies();
        Ok(companies.aws_external_id(&self.company, &new).await?)
    }
}
