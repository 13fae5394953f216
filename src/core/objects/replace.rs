//! From a render to the claims that take the place of its pair's earlier ones. These are pure functions.

use std::rc::Rc;

use super::index::Index;
use super::{Age, Claim, ClaimState, Fallback, Matching, Verdict};
use crate::api::Enforcement;
use crate::core::problem::Problem;
use crate::core::renders::{Doubt, Inputs, Render, Rendered, Source};
use crate::drift::Mode;
use crate::key::{Kind, Pair};

/// One render, with what the other parts know of its pair.
#[derive(Clone, Copy)]
pub struct Replacement<'a> {
    pub render: &'a Render,
    pub age: Age,
    /// `None` if the render is complete.
    pub doubt: Option<&'a Doubt>,
    /// A hold applies to all of the pair's claims.
    pub is_held: bool,
    /// No such hold keeps them from repairs.
    pub may_repair: bool,
    /// The inputs that this render has repeated under other exceptions.
    pub repeats: Option<&'a Rc<Inputs>>,
}

impl Replacement<'_> {
    /// A pair's claims on one object, given what it `rendered` for the object and what it had `claimed` before.
    /// A claim that the render lacks stays until planning has dealt with its object.
    pub fn new_claims(self, kind: &Kind, rendered: &[&Rendered], claimed: &[&Claim]) -> Vec<Claim> {
        let renewed: Vec<Claim> = rendered.iter().map(|object| self.renewed_claim(object, claimed)).collect();
        let lacking = claimed.iter().filter(|old| !renewed.iter().any(|new| self.replaces(new, old)));
        let mut claims: Vec<Claim> = lacking.map(|old| self.lacking_claim(kind, old)).collect();
        claims.splice(0..0, renewed);
        // The object goes on counting as in place until it has been planned again, so that the status does not flap.
        if let Some(first) = claims.first_mut()
            && claimed.iter().any(|old| old.verdict == Verdict::Counted)
        {
            first.verdict = Verdict::Counted;
        }
        claims
    }

    fn renewed_claim(self, object: &Rendered, claimed: &[&Claim]) -> Claim {
        let Render { pair, inputs, .. } = self.render;
        let source = inputs.clone().map(|inputs| Source { inputs, digest: object.content.digest() });
        let mut claim = Claim::rendered(pair.clone(), self.age, object, source);
        let is_same = |old: &&&Claim| old.state == claim.state && old.content() == claim.content();
        claim.may_delete = claimed.iter().find(is_same).is_some_and(|same| same.may_delete);
        claim.was_pair_held = self.is_held;
        let is_its_past = |old: &&&Claim| old.age == self.age && old.mode == claim.mode;
        if let Some(earlier) = claimed.iter().find(is_its_past) {
            self.carry_match(earlier, &mut claim);
        }
        claim
    }

    fn carry_match(self, old: &Claim, new: &mut Claim) {
        // Even the same body may be an edit that a hold keeps back, as to its enforcement.
        new.fallback = old.last_match().filter(|it| self.is_held || matches!(**it, Fallback::Matched(..)));
        if old.matching == Matching::Ended {
            new.matching = Matching::Ended;
        }
    }

    fn replaces(self, new: &Claim, old: &Claim) -> bool {
        match (self.doubt, new.mode, old.mode) {
            (None, ..) | (_, Mode::Own, Mode::Own) => true,
            // Several templates may patch one object, and only some of them fail.
            (_, Mode::Patch, Mode::Patch) => {
                !old.is_wanted() || new.content() == old.content() || !self.has_template_in_doubt(old)
            }
            // A failing template may have been the one that owned the object, while another only patches it.
            _ => false,
        }
    }

    fn has_template_in_doubt(self, claim: &Claim) -> bool {
        let (Some(doubt), Some(source)) = (self.doubt, &claim.source) else { return false };
        doubt.covers(&source.inputs, claim.template as usize)
    }

    fn lacking_claim(self, kind: &Kind, old: &Claim) -> Claim {
        let mut claim = Claim {
            state: ClaimState::Dropped,
            verdict: Verdict::Other,
            awaits_verdict: true,
            was_pair_held: self.is_held || old.was_pair_held,
            ..old.clone()
        };
        if old.state == ClaimState::Rendered {
            claim.may_delete = false;
        }
        // A fence is kept as it is when a pause ends, and a subject of another age is another subject.
        let is_to_be_read_again =
            !self.may_repair && matches!(old.fallback.as_deref(), Some(Fallback::Found(_)));
        if is_to_be_read_again || self.doubt.is_none() || old.age != self.age {
            claim.fallback = None;
        }
        if self.is_remembered(kind, old) {
            claim.state = ClaimState::Remembered;
        }
        claim
    }

    fn is_remembered(self, kind: &Kind, old: &Claim) -> bool {
        // A recreated subject does not inherit its predecessor's objects.
        let is_same_subject = old.age == self.age;
        // Access ends with the template that grants it, whatever becomes of the others.
        let is_in_doubt =
            if kind.is_binding() { self.has_template_in_doubt(old) } else { self.doubt.is_some() };
        // An object that its template looks up may have changed for a good reason since it was rendered.
        old.is_wanted()
            && is_same_subject
            && is_in_doubt
            && !old.policy.is_looked_up
            && !self.is_dropped_by_exceptions(old)
    }

    /// Whether the last good inputs no longer render the object under the exceptions now in force.
    fn is_dropped_by_exceptions(self, old: &Claim) -> bool {
        let is_repeated = self.repeats.is_some_and(|inputs| old.is_rendered_from(inputs));
        is_repeated && !self.render.output.incomplete.contains(old.template as usize)
    }
}

/// Fails a render that makes Namespaces for a Namespace which its own config has made. That would never end.
pub fn refuse_endless_namespaces(index: &Index, render: &mut Render) {
    let Render { pair, output, inputs: Some(inputs), .. } = render else { return };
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
        output.fail(inputs.revision.blame(template, Problem::endless_namespaces()));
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
