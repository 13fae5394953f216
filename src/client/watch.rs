//! One watch request, read event by event.

use std::io;
use std::time::Duration;

use futures::stream::LocalBoxStream;
use futures::{AsyncBufReadExt, StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use kube::Client;
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};

use super::http::{refusal_from_status, transport_failure};
use super::{Collection, Request, json};
use crate::key::text;
use crate::refusal::Refusal;

const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

/// The server ends each watch after this long, so a connection that has died in silence is noticed.
const LIFETIME: Duration = Duration::from_secs(45);
const OPEN_TIMEOUT: Duration = Duration::from_secs(10);
/// How far the server's end of a watch may be from its lifetime.
const TOLERANCE: Duration = Duration::from_secs(5);

pub struct Watch<'a> {
    collection: &'a Collection,
    lines: LocalBoxStream<'static, io::Result<String>>,
    ends_at: Instant,
}

/// One event of a watch.
pub enum Change {
    Applied(Value),
    Deleted(Value),
    /// Nothing has changed up to the resourceVersion in this otherwise empty object.
    Bookmark(Value),
}

impl Change {
    pub fn resource_version(&self) -> &str {
        let (Self::Applied(object) | Self::Deleted(object) | Self::Bookmark(object)) = self;
        text(object, "/metadata/resourceVersion")
    }
}

impl<'a> Watch<'a> {
    /// Starts to watch for the changes after `resource_version`.
    pub async fn open(
        client: &Client,
        collection: &'a Collection,
        resource_version: &str,
    ) -> Result<Self, Refusal> {
        let mut request = Request::get(collection.uri(&[
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", &LIFETIME.as_secs().to_string()),
            ("resourceVersion", resource_version),
        ]));
        if collection.metadata_only {
            request = request.accepting(METADATA);
        }
        let ends_at = Instant::now() + LIFETIME;
        let body = timeout(OPEN_TIMEOUT, request.open(client)).await.map_err(|_| Refusal::timed_out())??;
        let lines = body.into_data_stream().map_err(io::Error::other).into_async_read().lines();
        Ok(Self { collection, lines: lines.boxed_local(), ends_at })
    }

    /// The next event, or `None` when the watch has run its full time. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Change>, Refusal> {
        let line = timeout_at(self.ends_at + TOLERANCE, self.lines.next()).await;
        match line.map_err(|_| Refusal::timed_out())? {
            Some(Ok(line)) => self.read_event(&line).map(Some),
            Some(Err(error)) => Err(transport_failure(&error)),
            None if Instant::now() + TOLERANCE >= self.ends_at => Ok(None),
            None => Err(Refusal::new(503, "the server ends the watch before its time")),
        }
    }

    fn read_event(&self, line: &str) -> Result<Change, Refusal> {
        let not_an_event = || Refusal::new(405, "the server's answer is not a stream of events");
        let mut event = json::read_object(line.as_bytes()).map_err(|_| not_an_event())?;
        let mut object = event["object"].take();
        if !object.is_object() {
            return Err(not_an_event());
        }
        self.collection.set_type(&mut object);
        match text(&event, "/type") {
            "ADDED" | "MODIFIED" => Ok(Change::Applied(object)),
            "DELETED" => Ok(Change::Deleted(object)),
            "BOOKMARK" => Ok(Change::Bookmark(object)),
            "ERROR" => Err(refusal_from_status(&object)),
            _ => Err(not_an_event()),
        }
    }
}
