//! `kelvin lsp`

use clap::Args;

use crate::driver::Error;

/// Be a language server for an editor, on standard input and output
#[derive(Args)]
pub struct Lsp {
    /// It always is; some editors say so
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Lsp {
    pub fn execute(self) -> Result<u8, Error> {
        crate::lsp::serve()
    }
}
