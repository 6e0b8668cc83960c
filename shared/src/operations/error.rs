//! The two ways in which an operation fails.

use serde::Serialize;

use crate::{
    aws::{
        fault::Fault,
        store::{Denial, WriteError},
    },
    base::{
        ids::{JobId, WebhookId},
        language::Language,
        refusal::{Code, Reason, Refusal},
    },
    reasons,
    rules::{
        account::access::MAX_API_KEYS,
        job::MAX_RUNNING_RESENDS,
        webhook::{MAX_TOMBSTONES, MAX_WEBHOOKS},
    },
};

pub type Result<T, Failure = Error> = std::result::Result<T, Failure>;

/// Why an operation failed: its input was refused, or Pombo or AWS had a fault.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// For the caller to read.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// For the log.
    #[error(transparent)]
    Fault(#[from] Fault),
}

impl<Kind: Reason> From<Kind> for Error {
    fn from(reason: Kind) -> Self {
        Self::Refused(reason.into())
    }
}

/// A refusal as a reply shows it.
#[derive(Debug, Serialize, utoipa::ToSchema)]
#[schema(as = Refusal)]
pub struct RefusalView {
    pub code: Code,
    pub message: String,
}

impl RefusalView {
    pub fn new(refusal: &Refusal, language: Language) -> Self {
        Self {
            code: refusal.code(),
            message: refusal.message(language),
        }
    }
}

reasons! {
    pub enum Unavailable {
        NotFound { id: String }: NotFound =>
            "{id} não existe, foi excluído ou já expirou", "{id} was not found";
        BeingErased { job: JobId }: Conflict =>
            "a empresa está sendo apagada por {job}; espere o fim",
            "the company is being erased by {job}; wait until that is done";
        UidTaken { holder: WebhookId }: Conflict =>
            "já pertence a {holder}", "already belongs to {holder}";
        Webhooks: Limit =>
            "uma empresa tem no máximo {MAX_WEBHOOKS} webhooks; exclua um antes",
            "a company has at most {MAX_WEBHOOKS} webhooks; delete one first";
        Tombstones: Limit =>
            "a empresa tem {MAX_TOMBSTONES} webhooks excluídos cujos logs ainda não expiraram; \
             edite um existente em vez de criar outro",
            "the company has {MAX_TOMBSTONES} deleted webhooks whose logs have not yet expired; \
             change one that exists instead";
        ApiKeys: Limit =>
            "uma empresa tem no máximo {MAX_API_KEYS} chaves de API; revogue uma antes",
            "a company has at most {MAX_API_KEYS} API keys; revoke one first";
        MakerGone: Forbidden =>
            "este acesso acaba de ser revogado", "this credential has just been revoked";
        RunningResends: Limit =>
            "uma empresa tem no máximo {MAX_RUNNING_RESENDS} reenvios em massa e envios \
             retroativos em andamento; espere um terminar, ou cancele um",
            "a company has at most {MAX_RUNNING_RESENDS} bulk resends and back-fills running; \
             wait for one to end, or cancel one";
    }
}

impl From<Denial> for Error {
    fn from(denial: Denial) -> Self {
        Self::from(match denial {
            Denial::Erasure(job) => Unavailable::BeingErased { job },
            Denial::UidTaken(holder) => {
                return Unavailable::UidTaken { holder }.about("uid").into();
            }
            Denial::Webhooks => Unavailable::Webhooks,
            Denial::Tombstones => Unavailable::Tombstones,
            Denial::ApiKeys => Unavailable::ApiKeys,
            Denial::MakerGone => Unavailable::MakerGone,
            Denial::RunningResends => Unavailable::RunningResends,
        })
    }
}

impl From<WriteError> for Error {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Denied(denial) => denial.into(),
            WriteError::Fault(fault) => fault.into(),
        }
    }
}

/// The refusal of an `argument` whose `id` names nothing.
pub fn not_found(argument: &str, id: impl ToString) -> Error {
    Unavailable::NotFound { id: id.to_string() }
        .about(argument)
        .into()
}
