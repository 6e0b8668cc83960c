//! Writes the code that verifies the operator's own signature scheme.

mod javascript;
mod python;
mod recipe;

use pombo_shared::rules::signing::scheme::Scheme;

use self::recipe::Recipe;

/// The code in each language, under the language's name.
pub(super) fn custom_verifiers(scheme: &Scheme) -> [(&'static str, String); 2] {
    let recipe = Recipe::of(scheme);
    [
        ("Node.js", javascript::verifier(&recipe)),
        ("Python", python::verifier(&recipe)),
    ]
}
