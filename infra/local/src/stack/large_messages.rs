//! Gives the embedded SQS the real one's limit of 1 MiB.
//!
//! The engine takes no body over 256 KiB, but does not measure attributes. So a larger message
//! travels whole inside one attribute, and is taken out again when it is received. The engine still
//! holds all of it, so delays, groups, purges and dead letters work as for any other message.

use std::collections::HashMap;

use pombo_shared::{base::text::digest, rules::event::MAX_EVENT_BYTES};
use rustack_sqs_core::{
    message::{md5_of_body, md5_of_message_attributes},
    provider::RustackSqs,
};
use rustack_sqs_model::{
    error::{SqsError, SqsErrorCode},
    input::{
        GetQueueAttributesInput, ReceiveMessageInput, SendMessageBatchInput, SendMessageInput,
    },
    output::{
        GetQueueAttributesOutput, ReceiveMessageOutput, SendMessageBatchOutput, SendMessageOutput,
    },
    types::{Message, MessageAttributeValue},
};
use serde_json::json;

/// The largest body that the engine takes, and a queue's limit unless it was given a lower one.
const ENGINE_MAX_BYTES: usize = 256 * 1024;
/// The attribute that holds a large message. SQS lets no producer use a name that starts so.
const CARRIER: &str = "AWS.LargeMessage";

type Attributes = HashMap<String, MessageAttributeValue>;

/// The checksums of a message as its sender wrote it, which the SDKs compare with their own.
struct Checksums {
    body: String,
    attributes: Option<String>,
}

pub(super) async fn send(
    engine: &RustackSqs,
    mut input: SendMessageInput,
) -> Result<SendMessageOutput, SqsError> {
    if size(&input.message_body, &input.message_attributes) > MAX_EVENT_BYTES {
        return Err(too_long());
    }
    let checksums = pack(&mut input.message_body, &mut input.message_attributes);

    let mut output = engine.send_message(input).await?;
    if let Some(checksums) = checksums {
        output.md5_of_message_body = Some(checksums.body);
        output.md5_of_message_attributes = checksums.attributes;
    }
    Ok(output)
}

/// As on SQS, the limit holds for a batch's messages together.
pub(super) async fn send_batch(
    engine: &RustackSqs,
    mut input: SendMessageBatchInput,
) -> Result<SendMessageBatchOutput, SqsError> {
    let mut bytes = 0;
    for entry in &input.entries {
        bytes += size(&entry.message_body, &entry.message_attributes);
    }
    if bytes > MAX_EVENT_BYTES {
        let message = format!(
            "Batch requests cannot be longer than {MAX_EVENT_BYTES} bytes. \
             You have sent {bytes} bytes."
        );
        return Err(SqsError::new(SqsErrorCode::BatchRequestTooLong, message));
    }

    let mut packed = HashMap::new();
    for entry in &mut input.entries {
        if let Some(checksums) = pack(&mut entry.message_body, &mut entry.message_attributes) {
            packed.insert(entry.id.clone(), checksums);
        }
    }

    let mut output = engine.send_message_batch(input).await?;
    for sent in &mut output.successful {
        if let Some(checksums) = packed.remove(&sent.id) {
            sent.md5_of_message_body = checksums.body;
            sent.md5_of_message_attributes = checksums.attributes;
        }
    }
    Ok(output)
}

pub(super) async fn receive(
    engine: &RustackSqs,
    mut input: ReceiveMessageInput,
) -> Result<ReceiveMessageOutput, SqsError> {
    let wanted = input.message_attribute_names.clone();
    input.message_attribute_names.push(CARRIER.to_owned());

    let mut output = engine.receive_message(input).await?;
    for message in &mut output.messages {
        unpack(message, &wanted);
    }
    Ok(output)
}

/// A queue's attributes, with the limit that holds here in place of the engine's.
pub(super) async fn queue_attributes(
    engine: &RustackSqs,
    input: GetQueueAttributesInput,
) -> Result<GetQueueAttributesOutput, SqsError> {
    let mut output = engine.get_queue_attributes(input).await?;
    if let Some(limit) = output.attributes.get_mut("MaximumMessageSize")
        && *limit == ENGINE_MAX_BYTES.to_string()
    {
        *limit = MAX_EVENT_BYTES.to_string();
    }
    Ok(output)
}

/// SQS's error for a message over its limit.
pub(super) fn too_long() -> SqsError {
    SqsError::invalid_parameter_value(format!(
        "One or more parameters are invalid. \
         Reason: Message must be shorter than {MAX_EVENT_BYTES} bytes."
    ))
}

/// A message's size as SQS counts it: its body, and each attribute's name, type and value.
fn size(body: &str, attributes: &Attributes) -> usize {
    let mut bytes = body.len();
    for (name, attribute) in attributes {
        bytes += name.len() + attribute.data_type.len();
        bytes += attribute.string_value.as_ref().map_or(0, String::len);
        bytes += attribute.binary_value.as_ref().map_or(0, |it| it.len());
    }
    bytes
}

/// Moves a message into the carrier, if the engine would refuse its body. Its own attributes go in
/// too, since it may have all ten that are allowed.
fn pack(body: &mut String, attributes: &mut Attributes) -> Option<Checksums> {
    if body.len() <= ENGINE_MAX_BYTES {
        return None;
    }
    let checksums = Checksums {
        body: md5_of_body(body),
        attributes: md5_of_message_attributes(attributes),
    };
    let carrier = MessageAttributeValue {
        data_type: "String".to_owned(),
        string_value: Some(json!([body, attributes]).to_string()),
        ..MessageAttributeValue::default()
    };
    *attributes = Attributes::from([(CARRIER.to_owned(), carrier)]);

    // A digest stands in for the body, so that a FIFO queue still tells repeats by their content.
    // It fills the engine's limit, so that a queue with a lower one still refuses the message.
    let stand_in = digest(body, 32);
    *body = stand_in.repeat(ENGINE_MAX_BYTES / stand_in.len());
    Some(checksums)
}

/// Restores a message that `pack` has changed, with those of its attributes that are `wanted`.
fn unpack(message: &mut Message, wanted: &[String]) {
    let carrier = message.message_attributes.get(CARRIER);
    let packed = carrier.and_then(|carrier| carrier.string_value.as_deref());
    let Some(Ok((body, mut attributes))) = packed.map(serde_json::from_str::<(String, Attributes)>)
    else {
        return;
    };
    attributes.retain(|name, _| wanted.iter().any(|pattern| selects(pattern, name)));

    message.md5_of_body = Some(md5_of_body(&body));
    message.md5_of_message_attributes = md5_of_message_attributes(&attributes);
    message.body = Some(body);
    message.message_attributes = attributes;
}

/// Whether an entry of `MessageAttributeNames` asks for the attribute with this name.
fn selects(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix(".*") {
        Some(prefix) => name.starts_with(prefix),
        None => pattern == "All" || pattern == name,
    }
}
