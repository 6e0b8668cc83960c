//! The project's own files.

use std::{fs, path::Path};

pub(crate) fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new("..").join(path)).unwrap()
}

pub(crate) fn files_under(folder: &Path) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files_under(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}
