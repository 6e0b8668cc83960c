//! Finds values in the XML that CloudFormation and SNS answer with.

use roxmltree::Node;

/// The element at this path of names below `node`.
pub(super) fn find<'a>(node: Node<'a, 'a>, path: &[&str]) -> Option<Node<'a, 'a>> {
    path.iter().try_fold(node, |parent, name| {
        parent.children().find(|child| child.has_tag_name(*name))
    })
}

/// The text at this path. `None` for an element that is absent or empty.
pub(super) fn text(node: Node, path: &[&str]) -> Option<String> {
    find(node, path)?.text().map(str::to_owned)
}

/// The items of the list at this path.
pub(super) fn members<'a>(node: Node<'a, 'a>, path: &[&str]) -> Vec<Node<'a, 'a>> {
    match find(node, path) {
        Some(list) => list.children().filter(Node::is_element).collect(),
        None => Vec::new(),
    }
}
