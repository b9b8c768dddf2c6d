use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(registry_preflight::main())
}
