//! On Linux the program is linked at a fixed address, as Node is. Otherwise the loader would patch
//! over 100,000 pointers at every start, which takes longer than many a command. The heap, the
//! stack and the system's libraries still lie at random addresses.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let is_static = target("FEATURE").contains("crt-static");
    if target("OS") == "linux" && target("ENV") == "gnu" && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
