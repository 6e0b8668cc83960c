//! The fields that a filter names, and whether some data has them.

use std::{collections::BTreeSet, sync::Arc};

use super::{Filter, FilterMatcher, index::Object, pattern::Pattern};

/// The names that lead from the data's root to one field.
pub type FieldPath = Vec<Arc<str>>;

impl Filter {
    /// The path of each field that has a condition.
    pub fn paths(&self) -> BTreeSet<FieldPath> {
        let mut paths = BTreeSet::new();
        collect_paths(&self.pattern, &mut Vec::new(), &mut paths);
        paths
    }
}

fn collect_paths(pattern: &Pattern, above: &mut FieldPath, paths: &mut BTreeSet<FieldPath>) {
    for field in &pattern.fields {
        above.push(field.name.clone());
        if field.condition.is_some() {
            paths.insert(above.clone());
        }
        if let Some(inner) = &field.inner {
            collect_paths(inner, above, paths);
        }
        above.pop();
    }
    for branch in pattern.ors.iter().flatten() {
        collect_paths(branch, above, paths);
    }
}

impl FilterMatcher<'_> {
    /// Whether the data has a field at this path, with any value.
    pub fn has(&self, path: &[Arc<str>]) -> bool {
        let mut objects = vec![self.top.get_or_init(|| Object::of_data(self.data))];
        for name in path {
            let found: Vec<_> = objects.iter().filter_map(|it| it.get(name)).collect();
            if found.is_empty() {
                return false;
            }
            objects = found.into_iter().flat_map(|it| it.objects()).collect();
        }
        true
    }
}
