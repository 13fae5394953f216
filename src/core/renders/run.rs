//! Running a config's templates on the cluster as it is known now.

use std::rc::Rc;

use super::policy::covers;
use super::{Inputs, Job, Output, Renderer};
use crate::core::change::LookupId;
use crate::core::cluster::Cluster;
use crate::core::configs::Configs;
use crate::core::subject::Subject;
use crate::key::{Kind, ObjectKey, Pair};
use crate::render::Budget;

/// The output, with the inputs that its claims keep. A config that is being deleted claims nothing.
pub fn run_templates(
    job: &Job,
    subject: &Rc<Subject>,
    cluster: &Cluster,
    configs: &Configs,
    is_served: bool,
) -> Option<(Option<Rc<Inputs>>, Output)> {
    let revision = configs.revision_for(&job.pair)?;
    let renderer = Renderer {
        revision,
        subject: &subject.to_json(),
        answers: cluster.answers(),
        is_served,
        budget: job.budget,
        is_namespaced: &|kind: &Kind, version: &str| {
            Ok(cluster.catalog().endpoint(kind, Some(version))?.namespaced)
        },
    };
    let mut output = renderer.render(None);
    // A config that is being deleted is rendered only to learn its latest deletion policies.
    if configs.is_deleting(&job.pair.config) {
        return Some((None, Output { objects: output.objects, ..Output::default() }));
    }
    output.asked.sort();
    output.asked.dedup();
    let answered = output.asked.iter().filter_map(|query| cluster.answers().get_key_value(query));
    let answers = answered.map(|(query, answer)| (LookupId::new(query.clone()), answer.clone())).collect();
    let inputs = Inputs { revision: revision.clone(), subject: subject.clone(), answers, budget: job.budget };
    Some((Some(inputs.into()), output))
}

/// Whether a template with no `deletionPolicy` would look the object up, were the subject selected.
pub fn looks_up(pair: &Pair, key: &ObjectKey, cluster: &Cluster, configs: &Configs) -> bool {
    let (Some(revision), Some(subject)) = (configs.revision_for(pair), cluster.subject(pair)) else {
        return false;
    };
    let renderer = Renderer {
        revision,
        subject: &subject.to_json(),
        answers: cluster.answers(),
        is_served: true,
        budget: Budget::Quick,
        is_namespaced: &|_, _| Err(String::new()),
    };
    let mut without_policy =
        revision.usable_templates().filter(|(_, template)| template.deletion_policy.is_none());
    without_policy.any(|(index, _)| renderer.render(Some(index)).asked.iter().any(|query| covers(query, key)))
}
