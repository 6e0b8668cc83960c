//! How fast a runner can go. Lambda shares out CPU by memory, so that depends on deliver's.

use crate::{
    base::refusal::{Reason, Refusal},
    reasons,
    rules::webhook::limits::Limits,
};

/// About how many attempts a runner has the CPU for in a second, at 256 MB.
const PACE_AT_256_MB: u32 = 180;

reasons! {
    enum Doubt {
        OutOfReach { reachable: u32 }: Invalid =>
            "esta instalação faz cerca de {reachable} tentativas por segundo para todos os \
             webhooks lentos ou com ritmo de uma empresa; para mais, remova o ritmo ou peça ao \
             operador que aumente DeliverMemory",
            "this installation makes about {reachable} attempts a second for all of a company's \
             slow and paced webhooks; for more, remove the pace or ask the operator to raise \
             DeliverMemory";
    }
}

/// Warns of a pace that a runner with this much memory cannot reach. The pace still holds as a
/// limit, so it is not refused.
pub fn warning_about_pace(limits: Limits, memory_mb: u32) -> Option<Refusal> {
    let reachable = PACE_AT_256_MB.saturating_mul(memory_mb) / 256;
    let is_out_of_reach = limits.per_second? > f64::from(reachable);
    is_out_of_reach.then(|| Doubt::OutOfReach { reachable }.about("perSecond"))
}
