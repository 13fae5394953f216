//! From a render to the claims that take the place of its pair's earlier ones. These are pure functions.

use super::index::Index;
use super::{Age, Claim, Verdict};
use crate::api::Enforcement;
use crate::core::problem::Reason;
use crate::core::renders::{Render, Rendered, Source};
use crate::key::{Kind, Pair};

/// A pair's claims on one object, given what it `rendered` for the object and what it had `claimed` before.
/// A claim that the render lacks stays, without its source, until planning has dealt with its object.
pub fn new_claims(
    render: &Render,
    age: Age,
    rendered: &[&Rendered],
    claimed: &[&Claim],
    is_in_doubt: bool,
) -> Vec<Claim> {
    let mut claims: Vec<Claim> =
        rendered.iter().map(|object| renewed_claim(render, age, object, claimed)).collect();
    for old in claimed {
        // A failing template may have been the one that owned the object, while another only patches it.
        let is_replaced = claims[..rendered.len()].iter().any(|new| !is_in_doubt || new.mode == old.mode);
        if !is_replaced {
            let since = if old.is_wanted() { render.cause } else { old.since };
            claims.push(Claim { source: None, since, verdict: Verdict::Other, ..Claim::clone(old) });
        }
    }
    // The object goes on counting as in place until it has been planned again, so that the status does not flap.
    if let Some(first) = claims.first_mut()
        && claimed.iter().any(|old| old.verdict == Verdict::Counted)
    {
        first.verdict = Verdict::Counted;
    }
    claims
}

fn renewed_claim(render: &Render, age: Age, object: &Rendered, claimed: &[&Claim]) -> Claim {
    let source = render
        .inputs
        .as_ref()
        .map(|inputs| Source { inputs: inputs.clone(), digest: object.content.digest() });
    let since = if source.is_some() { render.as_of } else { render.cause };
    let mut claim = Claim::rendered(render.pair.clone(), age, object, source, since);
    if let Some(same) = claimed.iter().find(|old| old.content() == claim.content()) {
        claim.since = same.since;
        claim.may_delete = same.may_delete;
    }
    claim
}

/// Fails a render that makes Namespaces for a Namespace which its own config has made. That would never end.
pub fn refuse_endless_namespaces(index: &Index, render: &mut Render) {
    let Render { pair, output, .. } = render;
    let is_new_namespace = |object: &Rendered| {
        let mut claims = index.get(&object.key).into_iter().flat_map(|record| &record.claims);
        object.key.kind.as_str() == Kind::NAMESPACE
            && object.content.enforcement != Enforcement::Patch
            && claims.all(|claim| claim.pair == *pair)
    };
    let Some(template) =
        output.objects.iter().find(|object| is_new_namespace(object)).map(|object| object.template)
    else {
        return;
    };
    if makers_of(index, pair).iter().any(|maker| maker.config == pair.config) {
        output.objects.retain(|object| !is_new_namespace(object));
        let cause =
            "this config made the namespace, so making more from it would never end: narrow the selector";
        output.fail(template, Reason::RenderFailed, cause);
    }
}

/// The pair that made this pair's subject, the pair that made that one's subject, and so on.
fn makers_of<'a>(index: &'a Index, pair: &Pair) -> Vec<&'a Pair> {
    let maker_of = |made: &Pair| {
        let claims = index.get(&made.subject_key())?.owning_claims();
        claims.map(|claim| &claim.pair).find(|maker| maker.subject != made.subject)
    };
    let mut makers = Vec::new();
    let mut next = maker_of(pair);
    // Namespaces can claim each other in a ring.
    while let Some(maker) = next.filter(|maker| !makers.contains(maker)) {
        makers.push(maker);
        next = maker_of(maker);
    }
    makers
}
