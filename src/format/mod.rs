//! `kelvin fmt`: one layout for a file, from its tokens, its comments and its blank lines.
//!
//! [`trees`] nests the tokens by their brackets, [`layout`] says where a line may break, and [`gaps`] puts the comments
//! back. The `pretty` crate then chooses the breaks, by the method of Wadler, "A prettier printer", 2003.
//!
//! No token is added, dropped or changed but an optional comma. So the program is the same, and so is its profile.

mod gaps;
mod layout;
#[cfg(test)]
pub mod tests;
mod trees;

use crate::source::{Diagnostic, File};
use crate::syntax::tree::{ExprKind, Item, Tree};
use crate::syntax::{parse, tokens};

const WIDTH: usize = 120;
const INDENT: isize = 4;

/// The text as it should be, or the syntax errors.
pub fn format(file: &File) -> Result<String, Vec<Diagnostic>> {
    let (mut tree, mut errors) = (Tree::default(), Vec::new());
    let items = parse(file, &mut tree, &mut errors);
    if !errors.is_empty() {
        errors.sort_by_key(|error| error.span);
        return Err(errors);
    }
    let methods =
        items.iter().flat_map(|(item, _)| if let Item::Impl(block) = item { &block.functions[..] } else { &[] });
    let arms =
        tree.exprs.values().flat_map(|expr| if let ExprKind::Match(_, arms) = &expr.kind { &arms[..] } else { &[] });
    let arms = arms.map(|arm| &tree.exprs[arm.body]);
    let ends = (tree.stmts.values().map(|stmt| stmt.span))
        .chain(items.iter().map(|&(_, extent)| extent))
        .chain(methods.map(|method| method.code.body.span))
        .chain(arms.filter(|body| matches!(body.kind, ExprKind::Block(..))).map(|body| body.span));
    let elements = trees::nest(&tokens(file), &ends.map(|span| span.end).collect());
    Ok(layout::lay_out(file, &elements))
}
