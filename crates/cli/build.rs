//! Linux maps code in blocks of 64 KiB. With each crate's functions side by side, a command touches few of them.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-bins=-Wl,--sort-section=name");
    }
}
