//! Mail through SES.

use aws_config::SdkConfig;
use aws_sdk_ses::{
    Client,
    types::{Body, Content, Destination, Message},
};

use super::{clients::LazyClient, fault::Fault};
use crate::base::names::{Email, SenderAddress};

/// One mail, as both plain text and HTML.
pub struct Mail {
    pub subject: String,
    pub text: String,
    pub html: String,
}

pub struct Mailer {
    client: LazyClient<Client>,
}

impl Mailer {
    pub(crate) fn new(aws: SdkConfig) -> Self {
        Self {
            client: LazyClient::new(aws),
        }
    }

    /// Sends a mail to one recipient. It takes no more, because SES refuses the whole mail over one
    /// bad address.
    pub async fn send(&self, from: &SenderAddress, to: &Email, mail: Mail) -> Result<(), Fault> {
        let utf8 = |text| Content::builder().charset("UTF-8").data(text).build().ok();
        let body = Body::builder()
            .set_text(utf8(mail.text))
            .set_html(utf8(mail.html))
            .build();
        let message = Message::builder()
            .set_subject(utf8(mail.subject))
            .body(body)
            .build();
        let destination = Destination::builder().to_addresses(to.as_str()).build();

        self.client
            .get(Client::new)
            .send_email()
            .source(from.as_str())
            .destination(destination)
            .message(message)
            .send()
            .await
            .map(drop)
            .map_err(|error| Fault::aws("SendEmail", &error))
    }
}
