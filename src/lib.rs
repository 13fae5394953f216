//! A Kubernetes operator that renders templates for each selected namespace and keeps the objects in place.

mod api;
mod cli;
mod client;
mod core;
mod drift;
mod informers;
mod key;
mod operator;
mod preview;
mod process;
mod quantity;
mod render;
mod writer;

pub use cli::run;
