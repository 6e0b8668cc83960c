//! Events of 1 MiB, through each subcommand that handles one.

use std::{fs::File, process::Output};

use serde_json::json;

use crate::support::{Dev, Folder, Running, assert_fails, http, stdout};

const LIMIT: usize = 1 << 20;
const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
/// Parsing and writing it again would change its order, its numbers and its escapes.
const FRAGILE: &str = r#""z":1.50,"a":12345678901234567890123,"e":1E2,"s":"\u00e9\/""#;

/// An event of exactly this many bytes, and its data. JSON inside JSON doubles its padding.
fn event_and_data(id: &str, bytes: usize) -> (String, String) {
    let start = format!(r#"{{"id":"{id}","companyId":42,"type":"a.b","data":"#);
    let data = |padding: &str| format!(r#"{{{FRAGILE},"padding":"{padding}"}}"#);
    let room = bytes - start.len() - data("").len() - 1;
    let data = data(&(r#"\""#.repeat(room / 2) + &"x".repeat(room % 2)));
    (format!("{start}{data}}}"), data)
}

/// Starts `pombo listen`, and gives company 42 a webhook to it.
async fn listener(folder: &Folder, dev: &Dev) -> Running {
    let listen = ["listen", "--port", "0", "--secret", SECRET];
    let mut listener = Running::start(&mut folder.pombo(&listen));
    let url = listener.url_in("Listening").await;
    let webhook =
        json!({"command": "createWebhook", "url": url, "eventType": "*", "secret": SECRET});
    assert!(dev.command(webhook).await["error"].is_null());
    listener
}

async fn assert_arrives(listener: &mut Running, data: &str) {
    let verdict = listener.line_with("answering").await;
    assert!(verdict.contains("verified"), "{verdict}");
    assert!(listener.line_with("").await.ends_with(&format!("{data}}}")));
}

/// Runs the program with `content` both in the file `input` and on standard input.
async fn run(folder: &Folder, arguments: &[&str], content: &str) -> Output {
    folder.write("input", content);
    let input = File::open(folder.0.path().join("input")).unwrap();
    let mut command = folder.pombo(arguments);
    command.stdin(input).output().await.unwrap()
}

#[tokio::test]
async fn the_largest_event_is_checked_published_and_verified() {
    let folder = Folder::new();
    let dev = folder.dev(&[], &[]).await;
    let mut listener = listener(&folder, &dev).await;
    let (event, data) = event_and_data("e", LIMIT);

    let body = stdout(&run(&folder, &["publish", "--dry-run"], &event).await);
    stdout(&run(&folder, &["publish"], &event).await);

    assert!(body.ends_with(&format!("{data}}}\n")));
    assert_arrives(&mut listener, &data).await;
    let shown = ["admin", "getEvent", "companyId=42", "eventId=e"];
    assert!(stdout(&folder.run(&shown).await).contains(&data));
}

#[tokio::test]
async fn publish_event_keeps_the_text_of_its_event_however_that_is_given() {
    let folder = Folder::new();
    let dev = folder.dev(&[], &[]).await;
    let mut listener = listener(&folder, &dev).await;
    let whole = |event: &str| format!(r#"{{"command": "publishEvent", "event": {event}}}"#);
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|id| event_and_data(id, LIMIT));
    let [e, f] = ["e", "f"].map(|id| event_and_data(id, 200));

    for (arguments, content, data) in [
        (
            &["publishEvent", "event=@input"][..],
            format!("\u{feff}{}\r\n", a.0),
            &a.1,
        ),
        (&["publishEvent", "event=-"], b.0, &b.1),
        (&["@input"], format!("\u{feff}{}", whole(&c.0)), &c.1),
        (&["-"], whole(&json!(d.0).to_string()), &d.1),
        (
            &["publishEvent", &format!("event={}", e.0)],
            String::new(),
            &e.1,
        ),
        (&[&whole(&f.0), "--company", "42"], String::new(), &f.1),
    ] {
        let reply = run(&folder, &[&["admin"], arguments].concat(), &content).await;

        assert!(stdout(&reply).contains("accepted"));
        assert_arrives(&mut listener, data).await;
    }
}

#[tokio::test]
async fn one_byte_more_is_refused_with_the_limit_however_it_is_given() {
    let folder = Folder::new();
    let dev = folder.dev(&["--no-workers"], &[]).await;
    let (over, _) = event_and_data("e", LIMIT + 1);
    let whole = format!(r#"{{"command": "publishEvent", "event": {over}}}"#);
    // Each of these fits until the program has added to it.
    let no_company = event_and_data("e", LIMIT + 1)
        .0
        .replace(r#""companyId":42,"#, "");
    let unescaped = event_and_data("e", LIMIT)
        .0
        .replace("padding", "padd\u{ffff}");

    for (arguments, content) in [
        (&["publish"][..], &over),
        (&["publish", "--dry-run"], &over),
        (&["publish", "--company", "42"], &no_company),
        (&["publish", "--dry-run"], &unescaped),
        (&["admin", "publishEvent", "event=-"], &over),
        (&["admin", "-"], &whole),
    ] {
        assert_fails(&run(&folder, arguments, content).await, "1048576");
    }
    let too_long = http()
        .post(dev.address("adminUrl"))
        .body("x".repeat(6 * LIMIT + 1));
    let refusal = too_long.send().await.unwrap().text().await.unwrap();
    assert!(refusal.contains("1048576"), "{refusal}");
}
