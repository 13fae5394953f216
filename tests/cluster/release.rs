//! Linux releases do not depend on the host's C library.

use std::path::Path;
use std::process::Command;

use testbed::{documents, project_file, project_path};

/// Links a program that looks up a name against glibc, and returns why the release's check refuses it.
fn refusal_of_glibc(crt_static: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("lookup.rs");
    let binary = folder.path().join("lookup");
    std::fs::write(&source, r#"fn main() { drop(std::net::ToSocketAddrs::to_socket_addrs("localhost:1")) }"#)
        .unwrap();
    compile(&source, &binary, crt_static);

    let output = Command::new(project_path("scripts/check-static.sh")).arg(binary).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

fn compile(source: &Path, binary: &Path, crt_static: &str) {
    let mut rustc = Command::new("rustc");
    rustc.args(["-Cstrip=symbols", &format!("-Ctarget-feature={crt_static}")]);
    let output = rustc.arg(source).arg("-o").arg(binary).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn the_check_refuses_glibc_however_it_is_linked() {
    assert!(refusal_of_glibc("-crt-static").contains("is linked dynamically"));
    assert!(refusal_of_glibc("+crt-static").contains("holds glibc's NSS loader"));
}

#[test]
fn the_release_and_the_image_build_for_linux_only_through_the_checked_script() {
    let workflow = documents(&project_file(".github/workflows/release.yaml")).remove(0);
    let steps = workflow["jobs"]["binary"]["steps"].as_array().unwrap();
    let on_linux = steps.iter().filter(|step| step["if"] != "runner.os == 'macOS'");
    let release: String = on_linux.filter_map(|step| step["run"].as_str()).collect();

    for recipe in [release, project_file("deploy/Containerfile")] {
        assert!(recipe.contains("scripts/build-static.sh"), "{recipe}");
        assert!(!recipe.contains("cargo "), "{recipe}");
    }
}
