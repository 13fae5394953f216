#!/usr/bin/env bash
# Builds the Linux release binary for this machine's architecture, as FOLDER/nsconfig. It needs musl-gcc.
set -euo pipefail
folder=$(realpath --canonicalize-missing "${1:?usage: build-static.sh FOLDER}")
cd "$(dirname "$0")/.."

target=$(uname -m)-unknown-linux-musl
rustup target add "$target"
# ring has C code, which must be compiled against musl's headers too.
env "CC_${target//-/_}=musl-gcc" cargo build --release --locked --bin nsconfig --target "$target"
install -D "${CARGO_TARGET_DIR:-target}/$target/release/nsconfig" "$folder/nsconfig"
scripts/check-static.sh "$folder/nsconfig"
