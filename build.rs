//! Generates the parser's tables from the grammar under `lalrpop/`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    lalrpop::Configuration::new()
        .emit_rerun_directives(true)
        .emit_whitespace(false)
        .set_out_dir(std::env::var("OUT_DIR")?)
        .process_dir("lalrpop")
}
