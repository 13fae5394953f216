//! The requests about a config's witness: the Lease that tells whether the config was deleted with orphaning.

use serde_json::Value;
use tracing::warn;

use super::{Call, Server, Verb};
use crate::catalog::Endpoint;
use crate::core::WitnessTask;
use crate::key::{ConfigKey, Kind, ObjectKey, items};
use crate::refusal::Refusal;

/// Says whether the witness has lost its owner, or `None` if we are not let in. An error is worth another try.
pub async fn perform(
    server: &impl Server,
    config: &ConfigKey,
    task: WitnessTask,
    lease: Value,
) -> Result<Option<bool>, Refusal> {
    let endpoint = Endpoint::built_in(Kind::LEASE, "leases", true);
    let key = ObjectKey::of(&endpoint.kind, &lease);
    let call =
        |verb, body| server.call(Call { verb, endpoint: &endpoint, key: &key, body, is_dry_run: false });
    let first_verb = if task == WitnessTask::Remove { Verb::Delete } else { Verb::Get };
    let reply = match call(first_verb, Value::Null).await {
        Err(Refusal { code: 404, .. }) if task == WitnessTask::Place => call(Verb::Create, lease).await,
        // A deletion in the foreground takes the witness first.
        Err(Refusal { code: 404, .. }) => return Ok(Some(false)),
        reply => reply,
    };
    match reply {
        Ok(witness) => Ok(Some(items(&witness["metadata"]["ownerReferences"]).is_empty())),
        // A 404 here means that the operator's namespace does not exist.
        Err(refusal) if refusal.is_transient() && refusal.code != 404 => Err(refusal),
        Err(refusal) => {
            warn!(%config, "cannot keep the Lease that tells of --cascade=orphan: {}", refusal.message);
            Ok(None)
        }
    }
}
