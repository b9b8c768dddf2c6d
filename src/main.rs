//! With glibc, Rust's own start-up reads `/proc/self/maps` to guard the stack, which is a tenth of a run.
//! No input nests deeply enough to need that, so there the C runtime calls `main` directly.

#![cfg_attr(all(target_os = "linux", target_env = "gnu"), no_main)]

mod allocator;

#[global_allocator]
static ALLOCATOR: allocator::Pool = allocator::Pool;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[unsafe(no_mangle)]
extern "C" fn main() -> libc::c_int {
    // SAFETY: no handler is installed, and there is no other thread. A closed pipe is then an error, as usual in Rust.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    registry_preflight::main().into()
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn main() -> std::process::ExitCode {
    registry_preflight::main().into()
}
