//! Stored bodies are compressed, since DynamoDB bills each KB that is written and kept.

use std::{cell::RefCell, fmt};

use serde::de::{Deserializer, Error, Visitor};
use zstd::bulk::Compressor;

/// A shorter body fits one write unit as it is.
const WORTH_PACKING: usize = 512;
/// No larger body could be stored as text.
const MAX_UNPACKED_BYTES: usize = 400 * 1024;
const LEVEL: i32 = 3;

thread_local!(static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(compressor()));

fn compressor() -> Compressor<'static> {
    let mut compressor = Compressor::new(LEVEL).expect("the level is a usual one");
    compressor
        .include_checksum(true)
        .expect("every frame can have a checksum");
    compressor
}

/// The body as one zstd frame, if it is long enough to be worth it and the frame is shorter.
pub(crate) fn packed(body: &str) -> Option<Vec<u8>> {
    if body.len() < WORTH_PACKING {
        return None;
    }
    let frame = COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(body.as_bytes()));
    frame.ok().filter(|frame| frame.len() < body.len())
}

/// Reads a stored body, which is text or a zstd frame.
pub(super) fn text_or_packed<'de, Source: Deserializer<'de>>(
    source: Source,
) -> Result<String, Source::Error> {
    source.deserialize_any(Body)
}

struct Body;

impl Visitor<'_> for Body {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a body, as text or as a zstd frame")
    }

    fn visit_str<Failure: Error>(self, text: &str) -> Result<String, Failure> {
        Ok(text.to_owned())
    }

    fn visit_bytes<Failure: Error>(self, frame: &[u8]) -> Result<String, Failure> {
        unpacked(frame).map_err(|cause| {
            Failure::custom(format!(
                "its compressed body is damaged or over 400 KiB: {cause}"
            ))
        })
    }
}

fn unpacked(frame: &[u8]) -> Result<String, String> {
    let mut bytes =
        zstd::bulk::decompress(frame, MAX_UNPACKED_BYTES).map_err(|cause| cause.to_string())?;
    if bytes.is_empty() {
        return Err("it is empty".to_owned());
    }
    // zstd leaves room for the largest body, which every waiting request would otherwise hold.
    bytes.shrink_to_fit();
    String::from_utf8(bytes).map_err(|cause| cause.to_string())
}
