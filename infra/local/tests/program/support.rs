//! Runs the program in a folder of its own.

use std::{
    process::{Output, Stdio},
    time::Duration,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

pub(crate) const EVENT: &str = concat!(
    r#"{"id": "e", "companyId": 42, "type": "DocumentSigned", "#,
    r#""createdAt": "2026-03-01T14:30:00Z", "data": {"Id": 7, "#,
    r#""Name": "João } \" {"}}"#,
);

pub(crate) struct Folder(pub(crate) TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), content).unwrap();
    }

    pub(crate) fn pombo(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pombo"));
        command
            .args(arguments)
            .current_dir(&self.0)
            .env_clear()
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .kill_on_drop(true);
        command
    }

    pub(crate) async fn run(&self, arguments: &[&str]) -> Output {
        self.pombo(arguments).output().await.unwrap()
    }

    pub(crate) async fn dev(&self, arguments: &[&str], settings: &[(&str, &str)]) -> Dev {
        let mut command = self.pombo(&["dev", "--port", "0", "--json"]);
        let mut process = command
            .args(arguments)
            .envs(settings.iter().copied())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let first_line = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next_line()
            .await
            .unwrap();
        Dev {
            process,
            addresses: first_line.expect("pombo dev stopped").parse().unwrap(),
        }
    }
}

pub(crate) struct Dev {
    pub(crate) process: Child,
    pub(crate) addresses: Value,
}

/// A subcommand that keeps running, and what it prints.
pub(crate) struct Running {
    _process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        Self {
            lines: BufReader::new(process.stdout.take().unwrap()).lines(),
            _process: process,
        }
    }

    pub(crate) async fn line_with(&mut self, part: &str) -> String {
        loop {
            let line = tokio::time::timeout(Duration::from_mins(1), self.lines.next_line()).await;
            let line = line
                .unwrap_or_else(|_| panic!("no line had {part:?}"))
                .unwrap()
                .expect("it stopped");
            if line.contains(part) {
                return line;
            }
        }
    }

    /// The URL at the end of the next line that has `part`.
    pub(crate) async fn url_in(&mut self, part: &str) -> String {
        self.line_with(part)
            .await
            .rsplit(' ')
            .next()
            .unwrap()
            .to_owned()
    }
}

impl Dev {
    pub(crate) fn address(&self, name: &str) -> &str {
        self.addresses[name].as_str().unwrap()
    }

    pub(crate) async fn command(&self, mut command: Value) -> Value {
        command
            .as_object_mut()
            .unwrap()
            .entry("companyId")
            .or_insert(json!(42));
        http()
            .post(self.address("adminUrl"))
            .json(&command)
            .send()
            .await
            .unwrap()
            .json()
            .await
            .unwrap()
    }

    /// Repeats a command until its reply has `expected` at a JSON pointer.
    pub(crate) async fn until(
        &self,
        command: Value,
        pointer: &str,
        expected: impl Into<Value>,
    ) -> Value {
        let expected = expected.into();
        let mut reply = Value::Null;
        for _ in 0..600 {
            reply = self.command(command.clone()).await;
            if reply.pointer(pointer) == Some(&expected) {
                return reply;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        panic!("{pointer} never became {expected}: {reply}");
    }
}

pub(crate) fn http() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()
        .unwrap()
}

/// Serves on loopback, and returns the origin.
pub(crate) async fn serve(routes: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    origin
}

#[track_caller]
pub(crate) fn stdout(output: &Output) -> String {
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout.clone()).unwrap()
}

#[track_caller]
pub(crate) fn assert_fails(output: &Output, cause: &str) {
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(
        !output.status.success() && errors.contains(cause),
        "expected {cause:?}, got {errors:?}"
    );
}
