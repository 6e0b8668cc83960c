//! One authenticated request, and how it runs Pombo's operations.

use pombo_shared::{
    base::{
        ids::{CompanyId, KeyId},
        refusal::Code,
    },
    operations::{
        caller::Caller,
        command::Operation,
        error::{Error, Result},
    },
    services::{
        Services,
        idempotency::{IdempotencyKey, Origin},
    },
};
use serde_json::Value;

pub(crate) struct Call<'a> {
    pub(crate) services: &'a Services,
    /// The operator's key whose token came with the request.
    pub(crate) key_id: KeyId,
    pub(crate) idempotency_key: Option<IdempotencyKey<'a>>,
    /// What the request makes takes its id from this.
    pub(crate) origin: Origin,
}

impl Call<'_> {
    /// Runs an operation of one company, as the operator.
    pub(crate) async fn run<Op: Operation>(
        &self,
        company: &CompanyId,
        arguments: Value,
    ) -> Result<Op::Reply> {
        let caller = Caller::operator(self.services, Some(company.clone()));
        caller.run_with::<Op>(arguments).await
    }

    /// Runs an operation that belongs to no company.
    pub(crate) async fn run_for_all<Op: Operation>(&self, arguments: Value) -> Result<Op::Reply> {
        let caller = Caller::operator(self.services, None);
        caller.run_with::<Op>(arguments).await
    }
}

/// Turns "not found" into `None`.
pub(crate) fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(Error::Refused(refusal)) if refusal.code() == Code::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// Joins two objects of arguments.
pub(crate) fn joined(mut arguments: Value, more: &Value) -> Value {
    for (name, value) in more.as_object().into_iter().flatten() {
        arguments[name] = value.clone();
    }
    arguments
}
