//! The project's own files.

use std::{fs, path::Path};

/// Reads a file by its path from the project's root.
pub(crate) fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new("..").join(path)).unwrap()
}

/// Every file in a folder, at any depth.
pub(crate) fn files_under(folder: &Path) -> Vec<std::path::PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_under(&path));
        } else {
            files.push(path);
        }
    }
    files
}
