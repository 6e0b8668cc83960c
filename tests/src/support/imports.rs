//! Which modules of a crate import which.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::{UseTree, visit::Visit};

use super::files::files_under;

/// A path from the crate's root, such as `["rules", "event"]`.
pub(crate) type Module = Vec<String>;

/// For each module under `root`, its siblings that it or anything in it imports.
pub(crate) fn imports_between_siblings(root: &str) -> BTreeMap<Module, BTreeSet<Module>> {
    let root = Path::new("..").join(root);
    let mut graph = BTreeMap::<Module, BTreeSet<Module>>::new();
    for file in files_under(&root) {
        if file.extension().unwrap() != "rs" {
            continue;
        }
        let module = module_of(file.strip_prefix(&root).unwrap());
        for target in imports_of(&file, &module) {
            // The siblings are where the two paths part.
            let depth = module
                .iter()
                .zip(&target)
                .take_while(|(a, b)| a == b)
                .count();
            if let (Some(from), Some(to)) = (module.get(..=depth), target.get(..=depth)) {
                graph.entry(from.to_vec()).or_default().insert(to.to_vec());
            }
        }
    }
    graph
}

fn module_of(file: &Path) -> Module {
    file.with_extension("")
        .iter()
        .map(|part| part.to_str().unwrap().to_owned())
        .filter(|part| part != "mod")
        .collect()
}

/// Each path in the file that starts with `crate` or `super`, from the crate's root.
fn imports_of(file: &Path, module: &Module) -> Vec<Module> {
    let mut paths = Paths::default();
    paths.visit_file(&syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap());

    let mut imports = Vec::new();
    for path in paths.0 {
        let supers = path.iter().take_while(|name| *name == "super").count();
        if path[0] == "crate" {
            imports.push(path[1..].to_vec());
        } else if supers > 0 {
            imports.push([&module[..module.len() - supers], &path[supers..]].concat());
        }
    }
    imports
}

/// Collects the paths of `use` items and of plain code.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn add_tree(&mut self, start: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [start, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.0.push(with(&name.ident)),
            UseTree::Rename(rename) => self.0.push(with(&rename.ident)),
            UseTree::Glob(_) => self.0.push(start.to_vec()),
            UseTree::Group(group) => group
                .items
                .iter()
                .for_each(|tree| self.add_tree(start, tree)),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_use_tree(&mut self, tree: &UseTree) {
        self.add_tree(&[], tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(
            path.segments
                .iter()
                .map(|part| part.ident.to_string())
                .collect(),
        );
        syn::visit::visit_path(self, path);
    }

    /// A module inside a file holds unit tests, which may import anything.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    /// `pub(super)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}
