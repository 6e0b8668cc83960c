//! The size of messages on the SQS endpoint of `pombo dev`.

use aws_lambda_events::sqs::SqsEvent;
use aws_sdk_sqs::{
    Client,
    error::ProvideErrorMetadata,
    types::{Message, MessageAttributeValue, QueueAttributeName, SendMessageBatchRequestEntry},
};
use pombo::stack::{Source, local_aws, within_payload_limit};
use rustack_sqs_core::message::md5_of_body;

use crate::support::{Dev, Folder, stdout};

const LIMIT: usize = 1 << 20;
const LAMBDA_LIMIT: usize = 6 << 20;

fn sqs(dev: &Dev) -> Client {
    Client::new(&local_aws(dev.address("sqsEndpoint")))
}

fn entry(id: &str, body: &str) -> SendMessageBatchRequestEntry {
    let entry = SendMessageBatchRequestEntry::builder();
    entry.id(id).message_body(body).build().unwrap()
}

fn text_attribute(value: &str) -> MessageAttributeValue {
    let attribute = MessageAttributeValue::builder().data_type("String");
    attribute.string_value(value).build().unwrap()
}

async fn receive(sqs: &Client, url: &str, attributes: &str) -> Vec<Message> {
    let request = sqs
        .receive_message()
        .queue_url(url)
        .max_number_of_messages(10)
        .visibility_timeout(0)
        .message_attribute_names(attributes);
    request.send().await.unwrap().messages.unwrap_or_default()
}

#[tokio::test]
async fn the_largest_messages_keep_their_text_and_checksums_across_a_kill() {
    let folder = Folder::new();
    let mut dev = folder.dev(&["--no-workers"], &[]).await;
    let url = dev.address("eventsQueueUrl");
    let bodies = ["é\"\n".repeat(LIMIT / 4), "b".repeat(LIMIT - 1), "c".into()];

    let alone = sqs(&dev).send_message().queue_url(url);
    let alone = alone.message_body(&bodies[0]).send().await.unwrap();
    let batch = sqs(&dev)
        .send_message_batch()
        .queue_url(url)
        .entries(entry("large", &bodies[1]))
        .entries(entry("small", &bodies[2]));
    let batch = batch.send().await.unwrap().successful;
    dev.process.kill().await.unwrap();
    let dev = folder.dev(&["--no-workers"], &[]).await;

    let sent = [
        alone.md5_of_message_body().unwrap(),
        batch[0].md5_of_message_body(),
        batch[1].md5_of_message_body(),
    ];
    let received = receive(&sqs(&dev), dev.address("eventsQueueUrl"), "All").await;
    assert_eq!(received.len(), 3);
    for ((body, sent), message) in bodies.iter().zip(sent).zip(received) {
        assert!(message.body() == Some(body));
        assert_eq!(
            [sent, message.md5_of_body().unwrap()],
            [&md5_of_body(body); 2]
        );
        assert_eq!(message.md5_of_message_attributes, None);
        assert_eq!(message.message_attributes.unwrap_or_default().len(), 0);
    }
}

#[tokio::test]
async fn one_byte_more_is_refused_as_sqs_refuses_it() {
    let folder = Folder::new();
    let dev = folder.dev(&["--no-workers"], &[]).await;
    let (sqs, url) = (sqs(&dev), dev.address("eventsQueueUrl"));
    let send = |bytes| {
        sqs.send_message()
            .queue_url(url)
            .message_body("x".repeat(bytes))
    };

    // The attribute's name, type and value take eight bytes.
    let with_attribute = send(LIMIT - 7).message_attributes("a", text_attribute("b"));
    for request in [send(LIMIT + 1), with_attribute] {
        let error = request.send().await.unwrap_err();
        assert_eq!(error.code(), Some("InvalidParameterValue"));
        assert!(error.message().unwrap().contains("than 1048576 bytes"));
    }
    let batch = sqs
        .send_message_batch()
        .queue_url(url)
        .entries(entry("large", &"x".repeat(LIMIT)))
        .entries(entry("small", "x"));
    let error = batch.send().await.unwrap_err().into_service_error();

    assert!(error.is_batch_request_too_long());
    assert!(error.message().unwrap().contains("than 1048576 bytes"));
    assert_eq!(receive(&sqs, url, "All").await, []);
}

#[tokio::test]
async fn a_fifo_queue_tells_large_messages_by_their_content_and_takes_all_ten_attributes() {
    let folder = Folder::new();
    let dev = folder.dev(&["--no-workers"], &[]).await;
    let sqs = sqs(&dev);
    let create = sqs
        .create_queue()
        .queue_name("own.fifo")
        .attributes(QueueAttributeName::FifoQueue, "true")
        .attributes(QueueAttributeName::ContentBasedDeduplication, "true");
    let url = create.send().await.unwrap().queue_url.unwrap();
    let attributes = (0..10).map(|number| (format!("a{number}"), text_attribute("b")));
    let send = async |body: String, group: &str| {
        let request = sqs
            .send_message()
            .queue_url(&url)
            .message_group_id(group)
            .set_message_attributes(Some(attributes.clone().collect()));
        request.message_body(body).send().await.unwrap()
    };

    let mut checksums = Vec::new();
    for (end, group) in [("1", "g"), ("1", "g"), ("2", "h")] {
        let sent = send("x".repeat(300_000) + end, group).await;
        checksums.push(sent.md5_of_message_attributes);
    }
    let of_a_small_one = send("3".into(), "i").await.md5_of_message_attributes;

    let received = receive(&sqs, &url, "a7").await;
    let last_character = |message: &Message| message.body().unwrap().chars().last().unwrap();
    let mut ends: Vec<char> = received.iter().map(last_character).collect();
    ends.sort();
    assert_eq!(ends, ['1', '2', '3']);
    assert_eq!(checksums, vec![of_a_small_one; 3]);
    for message in received {
        let names: Vec<_> = message.message_attributes.unwrap().into_keys().collect();
        assert_eq!(names, ["a7"]);
    }
}

#[tokio::test]
async fn no_batch_is_larger_than_lambda_takes() {
    let folder = Folder::new();
    let dev = folder.dev(&["--no-workers"], &[]).await;
    // JSON doubles each of these.
    for number in 0..6 {
        let request = sqs(&dev)
            .send_message()
            .queue_url(dev.address("eventsQueueUrl"));
        let body = number.to_string() + &"\"".repeat(LIMIT - 1);
        request.message_body(body).send().await.unwrap();
    }

    let taken = stdout(&folder.run(&["take", "events"]).await);
    let source = Source::new(dev.address("sqsEndpoint"), "events");
    let mut events = within_payload_limit(source.receive(0).await.unwrap());

    assert!(taken.len() <= LAMBDA_LIMIT);
    events.insert(0, serde_json::from_str(&taken).unwrap());
    let numbers = |event: &SqsEvent| -> String {
        assert!(serde_json::to_vec(event).unwrap().len() <= LAMBDA_LIMIT);
        let bodies = event.records.iter().flat_map(|record| &record.body);
        bodies.map(|body| &body[..1]).collect()
    };
    assert_eq!(
        events.iter().map(numbers).collect::<Vec<_>>(),
        ["01", "23", "45"]
    );
}
