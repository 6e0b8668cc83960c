//! The manual's references match the code.

use std::{collections::BTreeSet, fs, path::Path};

use pombo_shared::{operations::help::COMMANDS, rules::settings::DEFAULTS};

use crate::support::{
    assert_contains,
    files::{files_under, read},
    template::template,
    text,
};

#[test]
fn the_manual_lists_every_setting_with_its_parameter_and_default() {
    let page = read("docs/settings.md");
    let template = template();
    for (name, default) in DEFAULTS {
        let parameter =
            text(&template["Globals"]["Function"]["Environment"]["Variables"][name]["!Ref"]);
        let default = default.map_or("required".to_owned(), |text| {
            if text.is_empty() {
                "none".to_owned()
            } else {
                format!("`{text}`")
            }
        });
        assert_contains(&page, &format!("| `{name}` | `{parameter}` | {default} |"));
    }
    assert_eq!(page.matches("| `POMBO_").count(), DEFAULTS.len());
    for parameter in template["Parameters"].as_object().unwrap().keys() {
        assert_contains(&page, &format!("`{parameter}`"));
    }
}

#[test]
fn the_manual_lists_every_command_and_no_other() {
    let page = read("docs/commands.md");
    let rows = page
        .split("## Pages")
        .next()
        .unwrap()
        .lines()
        .filter(|line| line.starts_with("| `"));
    let documented: BTreeSet<&str> = rows
        .flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2))
        .collect();

    assert_eq!(
        documented,
        COMMANDS
            .iter()
            .map(|command| command.name.as_str())
            .collect()
    );
}

#[test]
fn the_readme_lists_every_page_and_every_link_leads_somewhere() {
    let pages = files_under(Path::new("../docs"))
        .into_iter()
        .filter(|path| path.extension().is_some_and(|kind| kind == "md"));
    for page in pages.chain(["../README.md".into()]) {
        let source = fs::read_to_string(&page).unwrap();
        for link in source
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|link| !link.starts_with("http"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            assert!(target.exists(), "{page:?}: {link}");
            let slug = |line: &str| {
                line.trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(['`', '*', '(', ')', '[', ']', ',', '\'', '?'], "")
            };
            assert!(
                anchor.is_empty()
                    || fs::read_to_string(target)
                        .unwrap()
                        .lines()
                        .any(|line| slug(line) == anchor),
                "{page:?}: {link}"
            );
        }
        if page.starts_with("../docs") {
            assert_contains(
                &read("README.md"),
                &format!("({})", page.strip_prefix("..").unwrap().display()),
            );
        }
    }
}
