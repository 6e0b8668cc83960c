//! `pombo types`.

use serde_json::json;

use crate::support::{Folder, assert_fails, stdout};

/// As an export writes them.
const TYPES: &str = concat!(
    r#"{"command":"putEventType","name":"a.plain"}"#,
    "\n",
    r#"{"command":"putEventType","name":"old","description":"Gone\u2028.","archived":true}"#,
    "\n",
    r#"{"command":"putEventType","name":"Orders/Create","#,
    r#""description":{"pt-BR":"Pedido","en":"Order"},"#,
    r#""sample":{"z":0.1,"a":null},"schema":{"required":["z"]}}"#,
    "\n",
);

async fn apply(folder: &Folder, content: &str, flags: &[&str]) -> std::process::Output {
    folder.write("types.jsonl", content);
    let arguments = [&["types", "apply", "types.jsonl"], flags].concat();
    folder.run(&arguments).await
}

async fn export(folder: &Folder) -> String {
    stdout(&folder.run(&["types", "export"]).await)
}

#[tokio::test]
async fn an_export_is_the_file_that_was_applied_and_makes_no_difference() {
    let folder = Folder::new();
    let _dev = folder.dev(&["--no-workers"], &[]).await;
    assert_eq!(export(&folder).await, "");
    stdout(&apply(&folder, "", &["--check", "--prune"]).await);

    assert_fails(
        &apply(&folder, TYPES, &["--check"]).await,
        "differs from the file in 3 types",
    );
    assert_eq!(export(&folder).await, "");
    assert_eq!(
        stdout(&apply(&folder, TYPES, &[]).await),
        "+ a.plain\n+ old\n+ Orders/Create\nAdded 3 types, changed 0 and archived 0; 0 unchanged\n"
    );

    assert_eq!(export(&folder).await, TYPES);
    let from_windows = format!("\u{feff}{}", TYPES.replace('\n', "\r\n\r\n"));
    assert_eq!(
        stdout(&apply(&folder, &from_windows, &["--check", "--prune"]).await),
        "No difference; 3 unchanged\n"
    );
}

#[tokio::test]
async fn what_a_line_lacks_is_removed_and_what_the_file_lacks_is_archived_on_request() {
    let folder = Folder::new();
    let _dev = folder.dev(&["--no-workers"], &[]).await;
    stdout(&apply(&folder, TYPES, &[]).await);
    // This sample would fail the schema that is stored.
    let edited = r#"{"name": "orders/create", "sample": {"a": 1}}"#;

    assert_eq!(
        stdout(&apply(&folder, edited, &[]).await),
        "~ orders/create: name, description, sample, schema\n\
         Added 0 types, changed 1 and archived 0; 0 unchanged; \
         1 not in the file, which --prune would archive\n"
    );
    stdout(&apply(&folder, edited, &["--check"]).await);
    assert_fails(&apply(&folder, "\n", &["--prune"]).await, "holds no types");
    assert_fails(
        &apply(&folder, edited, &["--check", "--prune"]).await,
        "in 1 type",
    );
    assert!(stdout(&apply(&folder, edited, &["--prune"]).await).starts_with("- a.plain\n"));

    assert!(
        export(&folder)
            .await
            .contains(r#""a.plain","archived":true"#)
    );
    assert!(stdout(&apply(&folder, TYPES, &[]).await).starts_with("~ a.plain: archived\n"));
    assert_eq!(export(&folder).await, TYPES);
}

#[tokio::test]
async fn every_bad_line_is_named_in_order_and_nothing_is_changed() {
    let folder = Folder::new();
    let _dev = folder.dev(&["--no-workers"], &[]).await;
    let bad = [
        (json!({"name": "A.Plain"}), "is on line 1 too"),
        (json!({"type": "a.b", "data": {}}), "unknown argument"),
        (json!({"name": "DocumentSigned"}), "nine built-in names"),
        (json!({"name": "b", "companyId": 42}), "unknown argument"),
        (
            json!({"name": "c", "command": "removeEventType"}),
            "can only be",
        ),
        (
            json!({"name": "d", "sample": {}, "schema": {"required": ["z"]}}),
            "sample: ",
        ),
    ];
    let lines: Vec<_> = bad.iter().map(|(line, _)| line.to_string()).collect();

    let refused = apply(&folder, &(TYPES.to_owned() + &lines.join("\n")), &[]).await;

    assert_fails(&refused, "(6 refused, so nothing was changed)");
    let errors = String::from_utf8(refused.stderr).unwrap();
    for ((number, error), (_, cause)) in (4..).zip(errors.lines()).zip(bad) {
        let names_its_line = error.contains(&format!("line {number}: "));
        assert!(names_its_line && error.contains(cause), "{errors}");
    }
    assert_eq!(export(&folder).await, "");
}

#[tokio::test]
async fn a_file_that_would_overfill_the_catalogue_changes_nothing() {
    let folder = Folder::new();
    let _dev = folder.dev(&["--no-workers"], &[]).await;
    stdout(&apply(&folder, TYPES, &[]).await);
    let line = |number| format!("{}\n", json!({"name": format!("new.{number}")}));
    let many: String = (0..998).map(line).collect();

    assert_fails(
        &apply(&folder, &many, &["--prune"]).await,
        "line 998: the catalogue would have more than 1000 types",
    );

    assert_eq!(export(&folder).await, TYPES);
}
