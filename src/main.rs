//! The `bromo` executable. Everything that it does is in `lib.rs`.

fn main() -> std::process::ExitCode {
    bromo::main(bromo::jit::passes::PASSES)
}
