//! Which templates may want objects that a render lacks, because they fail or have not run to their end.

use std::rc::Rc;

use super::Inputs;
use crate::core::configs::Revision;
use crate::key::Name;

/// Indexes of templates. All from the 64th on count as one.
#[derive(Clone, Copy, Default)]
pub struct TemplateSet(u64);

impl TemplateSet {
    pub const ALL: Self = Self(u64::MAX);

    pub fn insert(&mut self, index: usize) {
        self.0 |= 1 << index.min(63);
    }

    pub fn contains(self, index: usize) -> bool {
        self.0 & (1 << index.min(63)) != 0
    }
}

/// What is unknown about a pair whose render is not complete.
#[derive(Clone)]
pub enum Doubt {
    /// Not even the subjects are known.
    Total,
    /// These templates of the revision have not given their objects, and neither have those that do not parse.
    Templates(Rc<Revision>, TemplateSet),
}

impl Doubt {
    /// Whether the template with this index in the revision of `inputs` may be among those in doubt.
    pub fn covers(&self, inputs: &Inputs, index: usize) -> bool {
        match self {
            Self::Templates(revision, _) if Rc::ptr_eq(revision, &inputs.revision) => {
                self.covers_index(index)
            }
            _ => self.covers_name(inputs.revision.template_name(index)),
        }
    }

    /// Whether that very template has run to its end since.
    pub fn is_about_other_templates(&self, inputs: &Inputs, index: usize) -> bool {
        let Self::Templates(revision, _) = self else { return false };
        Rc::ptr_eq(revision, &inputs.revision) && !self.covers_index(index)
    }

    /// Across an edit or a restart only names tell templates apart, so one without a name may be any.
    pub fn covers_name(&self, name: Option<&Name>) -> bool {
        let Self::Templates(revision, _) = self else { return true };
        let mut in_doubt = (0..revision.templates.len()).filter(|index| self.covers_index(*index));
        in_doubt.any(|index| match (name, revision.template_name(index)) {
            (Some(name), Some(other)) => name == other,
            (Some(name), None) => !revision.template_names.contains(&Some(name.clone())),
            (None, _) => true,
        })
    }

    pub fn covers_index(&self, index: usize) -> bool {
        let Self::Templates(revision, failing) = self else { return true };
        failing.contains(index) || revision.templates.get(index).is_none_or(Option::is_none)
    }
}
