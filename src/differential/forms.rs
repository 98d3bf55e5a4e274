//! Puts the IR's two saved forms, and plugins, under the campaign.

use std::sync::Arc;

use crate::ir::json::{self, form};
use crate::ir::{self, Module};
use crate::passes::Plugin;

/// It renames the blocks of every function, so that Kelvin has to read them all, and may turn their order round.
pub fn plugin(stage: &str, reverses: bool) -> Plugin {
    let filter = move |text: String| {
        let mut module = form::Module::parse(&text)?;
        for function in &mut module.functions {
            for block in &mut function.blocks {
                block.name.push('x');
                block.terminator.edges.iter_mut().flatten().for_each(|edge| edge.to.push('x'));
            }
            if reverses {
                function.blocks[1..].reverse();
            }
        }
        Ok(module.print())
    };
    Plugin { stage: stage.into(), name: "rename".into(), filter: Arc::new(filter) }
}

/// Each form must read back as a module that prints the same in the other.
pub fn check_round_trips(module: &Module) -> Result<(), String> {
    let (text, document) = (ir::print(module), json::to_form(module));
    if json::to_form(&ir::parse(&text).map_err(|error| error.to_string())?) != document {
        Err("the text form loses something".into())
    } else if ir::print(&json::parse(&document.print())?) != text {
        Err("the JSON form loses something".into())
    } else {
        Ok(())
    }
}
