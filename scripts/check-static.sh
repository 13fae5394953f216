#!/usr/bin/env bash
# Fails if a Linux binary depends on the host's C library, at its start or later.
set -euo pipefail
binary=${1:?usage: check-static.sh BINARY}

fail() {
  echo "$binary $1. Build it with scripts/build-static.sh." >&2
  exit 1
}

headers=$(LC_ALL=C readelf --program-headers --dynamic "$binary")
if [[ $headers == *INTERP* || $headers == *"(NEEDED)"* ]]; then
  fail "is linked dynamically"
fi
# Even static glibc loads the host's modules to look up a host or a user. These strings survive stripping.
if grep --quiet --fixed-strings -e /etc/nsswitch.conf -e libnss_ "$binary"; then
  fail "holds glibc's NSS loader"
fi
