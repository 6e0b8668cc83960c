//! The developer panel: pages rendered on the server, with one stylesheet and one small script of
//! its own.

mod assets;
mod guard;
mod pages;
pub(crate) mod routes;
mod session;
mod tabs;
mod ui;
