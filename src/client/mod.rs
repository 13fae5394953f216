//! Talking to the API server: connecting, single requests, lists, watches and discovery.
//!
//! Objects are plain JSON throughout, since the kinds are known only at run time.

mod discovery;
mod http;
mod json;
mod list;
mod watch;

pub use discovery::discover;
pub use http::Request;
pub use list::{Collection, Pages};
pub use watch::{Change, Watch};
