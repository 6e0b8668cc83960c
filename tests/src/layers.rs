//! Imports point one way, and the build keeps the settings that the code relies on.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    process::Command,
};

use crate::support::{
    files::{files_under, read},
    imports::{Module, imports_between_siblings},
};

/// The workspace's own crates and the embedded engines, among a crate's dependencies.
fn inner_dependencies(folder: impl AsRef<Path>) -> Vec<String> {
    let manifest = read(folder.as_ref().join("Cargo.toml"));
    let is_inner = |line: &&str| {
        ["pombo", "dynoxide", "rustack"]
            .iter()
            .any(|name| line.starts_with(name))
    };
    manifest
        .lines()
        .filter(is_inner)
        .map(|line| line.split(['.', ' ']).next().unwrap().to_owned())
        .collect()
}

#[test]
fn a_function_imports_only_shared_and_shared_imports_none_of_them() {
    let functions: Vec<_> = fs::read_dir("../functions")
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    assert_eq!(functions.len(), 7);
    for function in functions {
        assert_eq!(
            inner_dependencies(Path::new("functions").join(function)),
            ["pombo-shared"]
        );
    }
    assert_eq!(inner_dependencies("shared"), [""; 0]);
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let functions = [
        "admin",
        "check",
        "deliver",
        "ingest",
        "jobs",
        "portal",
        "suspend-check",
    ]
    .map(|name| format!("functions/{name}/src"));
    for root in functions
        .iter()
        .map(String::as_str)
        .chain(["shared/src", "infra/local/src"])
    {
        let mut graph = imports_between_siblings(root);
        while let Some(leaf) = graph
            .iter()
            .find(|(_, imports)| imports.iter().all(|it| !graph.contains_key(it)))
        {
            graph.remove(&leaf.0.clone());
        }
        assert_eq!(graph, BTreeMap::new(), "{root}");
    }
}

#[test]
fn each_layer_imports_only_those_before_it() {
    for (root, within, layers) in [
        (
            "shared/src",
            "",
            &["base", "rules", "aws", "services", "operations lambda"][..],
        ),
        ("functions/portal/src", "", &["http", "api panel"]),
        (
            "functions/portal/src",
            "panel",
            &["session", "ui", "guard pages tabs", "routes"],
        ),
    ] {
        let rank = |module: &Module| {
            let (name, parent) = module.split_last().unwrap();
            layers
                .iter()
                .position(|layer| layer.split(' ').any(|it| it == name))
                .filter(|_| parent.join("/") == within)
        };
        let graph = imports_between_siblings(root);
        let edges = graph
            .iter()
            .flat_map(|(from, imports)| imports.iter().map(move |to| (from, to)));
        let edges: Vec<_> = edges
            .filter(|(from, to)| rank(from).is_some() && rank(to).is_some())
            .collect();
        assert!(edges.len() >= layers.len() - 1, "{root}: {edges:?}");
        assert_eq!(edges.iter().find(|(from, to)| rank(from) <= rank(to)), None);
    }
    let loose = fs::read_dir("../shared/src")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    assert_eq!(
        loose.collect::<Vec<_>>(),
        [Path::new("../shared/src/lib.rs")]
    );
}

#[test]
fn the_rules_use_no_io_and_no_clock() {
    let forbidden = [
        "aws_sdk",
        "aws_smithy",
        "aws_config",
        "aws_lambda",
        "tokio",
        "reqwest",
        "async ",
        "::now(",
        "std::env",
        "std::fs",
    ];
    for file in ["base", "rules"]
        .iter()
        .flat_map(|folder| files_under(&Path::new("../shared/src").join(folder)))
    {
        let source = fs::read_to_string(&file).unwrap();
        assert_eq!(
            forbidden.iter().find(|word| source.contains(**word)),
            None,
            "{file:?}"
        );
    }
}

/// The formatter leaves macros alone.
#[test]
fn no_line_of_a_page_is_too_long_unless_it_is_one_sentence() {
    for file in files_under(Path::new("../functions"))
        .iter()
        .filter(|file| file.extension().is_some_and(|it| it == "rs"))
    {
        let source = fs::read_to_string(file).unwrap();
        let is_sentence =
            |line: &str| line.trim().starts_with('"') && line.matches('"').count() == 2;
        assert_eq!(
            source
                .lines()
                .find(|line| line.chars().count() > 120 && !is_sentence(line)),
            None,
            "{file:?}"
        );
    }
}

#[test]
fn the_built_functions_unwind_so_that_a_panic_fails_only_its_record() {
    let manifest = read("Cargo.toml");
    let profile = manifest
        .split("\n[")
        .find(|section| section.starts_with("profile.release]"))
        .unwrap();
    assert!(
        profile.lines().any(|line| line == r#"panic = "unwind""#),
        "{profile}"
    );
}

#[test]
fn the_program_needs_each_dependency_just_as_the_tests_build_it() {
    let built = |selection: &str| -> BTreeSet<String> {
        let arguments =
            format!("tree --offline --locked --prefix none --format {{p}}:{{f}} {selection}");
        let output = Command::new(env!("CARGO"))
            .args(arguments.split(' '))
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout)
            .unwrap()
            .lines()
            .map(|line| line.trim_end_matches(" (*)").to_owned())
            .collect()
    };
    let (program, tests) = (
        built("--package pombo --edges normal,build"),
        built("--workspace"),
    );

    assert_eq!(
        program.difference(&tests).collect::<Vec<_>>(),
        [""; 0],
        "add the tests' features in Cargo.toml"
    );
}
