//! Ends a validation that takes too much work or stack, or that builds too many errors.
//!
//! The validator has no limits of its own, and no way to be told to stop. So `metered_json` reports
//! each look at the data here, and past a limit this unwinds out of the validator.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    ptr,
};

use super::compact::Compact;

/// The work of one validation. A step is one look at one value, of which an event has at most
/// 524,000.
pub(super) const MAX_STEPS: usize = 10_000_000;
/// The stack that a validation may have used when it looks at a value.
pub(super) const MAX_STACK_BYTES: usize = 24 << 20;
/// Only one error is shown. The validator builds more to say why each branch of a `oneOf` or an
/// `anyOf` failed, and under a recursive schema their number doubles at each level.
const MAX_ERRORS: usize = 8;
/// How often the validator may remember a result for a list or an object, which bounds that memory.
/// After that it works each result out again, within its steps.
const MAX_REMEMBERED: usize = 100_000;

/// Why a validation was ended.
pub(super) enum Stopped {
    OutOfSteps,
    OutOfStack,
    /// Holds the address of the value that failed first.
    TooManyErrors(usize),
}

thread_local! {
    static STEPS: Cell<usize> = const { Cell::new(0) };
    static STACK_START: Cell<usize> = const { Cell::new(0) };
    static ERRORS: Cell<usize> = const { Cell::new(0) };
    static REMEMBERED: Cell<usize> = const { Cell::new(0) };
    static FIRST_FAILED: Cell<usize> = const { Cell::new(0) };
}

/// Runs one validation within the limits.
pub(super) fn limited<T>(validation: impl FnOnce() -> T) -> Result<T, Stopped> {
    STEPS.set(0);
    ERRORS.set(0);
    REMEMBERED.set(0);
    STACK_START.set(stack_position());
    // A validation keeps its state to itself, so unwinding leaves the validator whole.
    panic::catch_unwind(AssertUnwindSafe(validation)).map_err(|cause| match cause.downcast() {
        Ok(stopped) => *stopped,
        Err(real_panic) => panic::resume_unwind(real_panic),
    })
}

/// Counts work, and ends the validation if it is past the limit on steps or on stack.
pub(super) fn spend(steps: usize) {
    STEPS.set(STEPS.get() + steps);
    if STEPS.get() > MAX_STEPS {
        stop(Stopped::OutOfSteps);
    }
    if STACK_START.get().abs_diff(stack_position()) > MAX_STACK_BYTES {
        stop(Stopped::OutOfStack);
    }
}

/// Counts an error that the validator builds, and ends the validation if there are too many.
pub(super) fn count_error(failed: &Compact) {
    if ERRORS.get() == 0 {
        FIRST_FAILED.set(address_of(failed));
    }
    ERRORS.set(ERRORS.get() + 1);
    if ERRORS.get() > MAX_ERRORS {
        stop(Stopped::TooManyErrors(FIRST_FAILED.get()));
    }
}

/// Counts a result that the validator wants to remember, and says whether it may.
pub(super) fn may_remember() -> bool {
    REMEMBERED.set(REMEMBERED.get() + 1);
    REMEMBERED.get() <= MAX_REMEMBERED
}

pub(super) fn address_of(value: &Compact) -> usize {
    ptr::from_ref(value).addr()
}

/// Unwinds to `limited`. Unlike `panic!`, this prints nothing.
fn stop(why: Stopped) -> ! {
    panic::resume_unwind(Box::new(why))
}

/// About where the top of the stack is now.
fn stack_position() -> usize {
    let local = 0_u8;
    ptr::from_ref(&local).addr()
}
