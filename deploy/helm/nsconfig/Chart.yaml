apiVersion: v2
name: nsconfig
description: Renders templates for each selected namespace and keeps the objects in place
type: application
keywords: [operator, namespace, multi-tenancy, quota]
# scripts/generate.sh copies both versions from Cargo.toml.
version: 0.3.0
appVersion: "0.3.0"
