//! The e-signature types that come with Pombo.

use serde::Serialize;

use super::EventType;
use crate::base::language::Language;

/// Whether a stack has these types. Without them, their names are like any other.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Preset {
    #[default]
    On,
    Off,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Operation,
    Participant,
    Credit,
    Dotted,
}

/// One type of the preset.
#[derive(Debug)]
pub struct BuiltInType {
    pub name: &'static str,
    pub kind: Kind,
    /// In Portuguese, because it is sent as `ActionDescription`.
    pub label: &'static str,
    english_label: &'static str,
    /// In Portuguese, then in English.
    meaning: [&'static str; 2],
}

impl Preset {
    pub fn types(self) -> &'static [BuiltInType] {
        match self {
            Self::On => &BUILT_IN_TYPES,
            Self::Off => &[],
        }
    }

    /// The built-in type of this name, in any letter case.
    pub fn built_in(self, name: &EventType) -> Option<&'static BuiltInType> {
        self.types()
            .iter()
            .find(|entry| entry.name.eq_ignore_ascii_case(name.name()))
    }

    /// The same, but only for the nine types that have a body of their own.
    pub fn named(self, name: &EventType) -> Option<&'static BuiltInType> {
        self.built_in(name)
            .filter(|entry| entry.kind != Kind::Dotted)
    }
}

impl BuiltInType {
    pub fn label_in(&self, language: Language) -> &'static str {
        language.pick(self.label, self.english_label)
    }

    pub fn meaning_in(&self, language: Language) -> &'static str {
        language.pick(self.meaning[0], self.meaning[1])
    }
}

/// The JSON Schema of the body that a kind of event gets.
pub fn body_schema(kind: Kind) -> &'static str {
    match kind {
        Kind::Dotted => include_str!("../../../schemas/dotted-body.json"),
        _ => include_str!("../../../schemas/named-body.json"),
    }
}

pub static BUILT_IN_TYPES: [BuiltInType; 14] = [
    BuiltInType {
        name: "UpdateOperation",
        kind: Kind::Operation,
        label: "Atualização de Operação",
        english_label: "Operation updated",
        meaning: [
            "O status da operação mudou.",
            "The operation's status changed.",
        ],
    },
    BuiltInType {
        name: "CompletedOperation",
        kind: Kind::Operation,
        label: "Operação Finalizada",
        english_label: "Operation completed",
        meaning: [
            "A operação terminou; o PDF final ainda não está pronto.",
            "The operation ended; the final PDF is not ready yet.",
        ],
    },
    BuiltInType {
        name: "DocumentReady",
        kind: Kind::Operation,
        label: "Documento Pronto para Download",
        english_label: "Document ready to download",
        meaning: [
            "O PDF final assinado pode ser baixado.",
            "The final signed PDF can be downloaded.",
        ],
    },
    BuiltInType {
        name: "DocumentSigned",
        kind: Kind::Participant,
        label: "Documento Assinado",
        english_label: "Document signed",
        meaning: ["Um participante assinou.", "A participant signed."],
    },
    BuiltInType {
        name: "AttachmentFilled",
        kind: Kind::Participant,
        label: "Anexos Enviados",
        english_label: "Attachment uploaded",
        meaning: [
            "Um participante enviou um anexo.",
            "A participant uploaded an attachment.",
        ],
    },
    BuiltInType {
        name: "AllAttachmentsFilled",
        kind: Kind::Participant,
        label: "Todos os Anexos Enviados",
        english_label: "All attachments uploaded",
        meaning: [
            "Um participante enviou todos os anexos exigidos; acontece uma só vez.",
            "A participant has uploaded all that is required; sent once only.",
        ],
    },
    BuiltInType {
        name: "FormFilled",
        kind: Kind::Participant,
        label: "Formulário Preenchido",
        english_label: "Form filled in",
        meaning: [
            "Um participante preencheu o formulário.",
            "A participant filled in the form.",
        ],
    },
    BuiltInType {
        name: "CreditConsumed",
        kind: Kind::Credit,
        label: "Crédito Consumido",
        english_label: "Credit used",
        meaning: ["Um crédito do plano foi usado.", "A plan credit was used."],
    },
    BuiltInType {
        name: "CreditRefunded",
        kind: Kind::Credit,
        label: "Crédito Estornado",
        english_label: "Credit refunded",
        meaning: [
            "Um crédito voltou após um cancelamento ou uma expiração.",
            "A credit came back after a cancellation or expiry.",
        ],
    },
    BuiltInType {
        name: "envelope.created",
        kind: Kind::Dotted,
        label: "Envelope Criado",
        english_label: "Envelope created",
        meaning: ["Um envelope foi criado.", "An envelope was created."],
    },
    BuiltInType {
        name: "envelope.sent",
        kind: Kind::Dotted,
        label: "Envelope Enviado",
        english_label: "Envelope sent",
        meaning: [
            "Um envelope foi enviado aos signatários.",
            "An envelope went out to its signers.",
        ],
    },
    BuiltInType {
        name: "signer.signed",
        kind: Kind::Dotted,
        label: "Signatário Assinou",
        english_label: "Signer signed",
        meaning: ["Um signatário assinou.", "A signer signed."],
    },
    BuiltInType {
        name: "envelope.completed",
        kind: Kind::Dotted,
        label: "Envelope Concluído",
        english_label: "Envelope completed",
        meaning: [
            "Todos os signatários assinaram.",
            "Every signer has signed.",
        ],
    },
    BuiltInType {
        name: "envelope.canceled",
        kind: Kind::Dotted,
        label: "Envelope Cancelado",
        english_label: "Envelope cancelled",
        meaning: ["Um envelope foi cancelado.", "An envelope was cancelled."],
    },
];
