//! The words that all of Pombo uses. Nothing here knows what an event is.

pub mod ids;
pub mod language;
pub mod metadata;
pub mod names;
pub mod position;
pub mod refusal;
pub mod secret_parts;
pub mod text;
pub mod time;
pub mod variables;
