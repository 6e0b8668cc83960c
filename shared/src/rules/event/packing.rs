//! Stored bodies are compressed, since DynamoDB bills each KB that is written and kept.

use std::{cell::RefCell, fmt};

use serde::de::{Deserializer, Error, Visitor};
use zstd::bulk::Compressor;

use super::MAX_EVENT_BYTES;

/// A shorter body fits one write unit as it is.
const WORTH_PACKING: usize = 512;
/// No body is larger. The margin is for the fields that Pombo adds to an event.
const MAX_UNPACKED_BYTES: usize = MAX_EVENT_BYTES + 64 * 1024;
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
pub(crate) fn text_or_packed<'de, Source: Deserializer<'de>>(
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
                "its compressed body is damaged or too large: {cause}"
            ))
        })
    }
}

fn unpacked(frame: &[u8]) -> Result<String, String> {
    // Room for the largest body would cost every small one a large allocation.
    let stated = zstd::zstd_safe::get_frame_content_size(frame)
        .ok()
        .flatten();
    let room = stated.map_or(MAX_UNPACKED_BYTES, |bytes| {
        MAX_UNPACKED_BYTES.min(bytes as usize)
    });
    let bytes = zstd::bulk::decompress(frame, room).map_err(|cause| cause.to_string())?;
    if bytes.is_empty() {
        return Err("it is empty".to_owned());
    }
    String::from_utf8(bytes).map_err(|cause| cause.to_string())
}
