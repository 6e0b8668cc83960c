//! The `pombo` program, run as its users run it.

mod admin;
mod destinations;
mod dev;
mod filters;
mod forward;
mod import;
mod import_from_svix;
mod large_events;
mod listen;
mod order;
mod publish;
mod queue_limits;
mod status;
mod support;
mod types;

use self::support::{Folder, stdout};

#[tokio::test]
async fn the_demo_tells_its_whole_story() {
    let story = stdout(&Folder::new().run(&["demo"]).await);

    for step in [
        "evt-2  delivered  503 → 200",
        "Subject: Webhook suspended",
        "evt-5  held",
        "All five events arrived",
    ] {
        assert!(story.contains(step), "{story}");
    }
}

#[tokio::test]
async fn every_subcommand_has_help_with_an_example_and_is_in_the_manual() {
    let folder = Folder::new();
    let manual = std::fs::read_to_string("../../docs/local.md").unwrap();
    let overview = stdout(&folder.run(&["--help"]).await);
    let listed = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let names: Vec<&str> = listed.filter(|name| *name != "help").collect();

    assert_eq!(
        names,
        [
            "demo", "dev", "publish", "admin", "status", "types", "import", "export", "listen",
            "forward", "doctor", "take"
        ]
    );
    for name in names {
        let help = stdout(&folder.run(&[name, "--help"]).await);
        let (usage, examples) = help.split_once("\nExample").unwrap();
        assert!(examples.contains(&format!("pombo {name}")), "{help}");
        let section = manual
            .split("\n## ")
            .find(|section| section.starts_with(&format!("`pombo {name}")))
            .unwrap();
        for flag in usage
            .split_whitespace()
            .filter(|word| word.starts_with("--") && !word.starts_with("--help"))
        {
            assert!(
                section.contains(flag.trim_end_matches(']')),
                "the manual lacks {name} {flag}"
            );
        }
    }
}
