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
    assert_eq!(functions.len(), 8);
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
        "svix-api",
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

/// The formatter leaves macros, strings and comments alone.
#[test]
fn no_line_is_over_100_columns() {
    for folder in [
        "../examples",
        "../functions",
        "../infra/local",
        "../shared",
        "../tests/src",
    ] {
        for file in files_under(Path::new(folder)) {
            if file.extension().is_some_and(|extension| extension == "rs") {
                let source = fs::read_to_string(&file).unwrap();
                let too_long = source.lines().find(|line| line.chars().count() > 100);
                assert_eq!(too_long, None, "{file:?}");
            }
        }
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

/// Each crate that Cargo would build for this selection, with its features.
fn built(selection: &str) -> BTreeSet<String> {
    let arguments =
        format!("tree --offline --locked --prefix none --format {{p}}:{{f}} {selection}");
    let output = Command::new(env!("CARGO"))
        .current_dir("..")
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
}

#[test]
fn the_program_needs_each_dependency_just_as_the_tests_build_it() {
    let program = built("--package pombo --edges normal,build");
    let tests = built("--workspace");

    assert_eq!(
        program.difference(&tests).collect::<Vec<_>>(),
        [""; 0],
        "add the tests' features in Cargo.toml"
    );
}

#[test]
fn sam_builds_the_functions_without_tokios_test_clock() {
    assert!(built("--workspace").iter().any(|it| is_tokio_for_tests(it)));

    let of_the_default_members = built("--edges normal,build");

    assert!(
        of_the_default_members
            .iter()
            .any(|it| it.starts_with("pombo-deliver "))
    );
    assert!(
        !of_the_default_members
            .iter()
            .any(|it| is_tokio_for_tests(it))
    );
}

fn is_tokio_for_tests(dependency: &str) -> bool {
    dependency.starts_with("tokio ") && dependency.contains("test-util")
}
