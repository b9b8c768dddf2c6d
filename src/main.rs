fn main() -> std::process::ExitCode {
    registry_preflight::cli::main()
}
