//! Gives each constraint and mutator what the other objects say about it.

use std::collections::HashMap;
use std::sync::Arc;

use super::matching::{Reach, Webhook};
use super::template::Template;
use super::{Object, Spec, schema};
use crate::policy::{Definition, Diagnostic, Invalid, Loaded, Locate};

pub struct Linker {
    /// By the kind of their constraints.
    templates: HashMap<String, Arc<Template>>,
    reach: Arc<Reach>,
}

impl Linker {
    pub fn new<'d>(definitions: impl IntoIterator<Item = &'d Definition>, webhook: Option<Webhook>) -> Self {
        let (mut templates, mut reach) = (HashMap::new(), Reach { webhook, ..Reach::default() });
        for object in definitions.into_iter().filter_map(Definition::gatekeeper) {
            match &object.spec {
                Spec::Template(template) => _ = templates.insert(template.kind.clone(), Arc::clone(template)),
                Spec::Expansion(it) => {
                    reach
                        .expansions
                        .push((it.apply_to.clone(), [it.generated.group.clone(), it.generated.kind.clone()]));
                }
                Spec::Config(config) => reach.exemptions.extend_from_slice(&config.exemptions),
                Spec::Constraint(_) | Spec::Mutator(_) => {}
            }
        }
        Self { templates, reach: Arc::new(reach) }
    }

    pub fn template(&self, kind: &str) -> Option<&Arc<Template>> {
        self.templates.get(kind)
    }

    /// Whether linking `object` again would change nothing.
    pub fn is_current(&self, object: &Object) -> bool {
        let has_its_template = match &object.spec {
            Spec::Constraint(it) => {
                it.template.as_ref().map(Arc::as_ptr) == self.template(&it.kind).map(Arc::as_ptr)
            }
            _ => true,
        };
        has_its_template && object.matching().is_none_or(|(_, reach)| *reach == self.reach)
    }

    /// Even if it fails, `object` then matches the right requests. Doubts go to `warnings`.
    pub fn link(&self, object: &mut Object, warnings: &mut Vec<Invalid>) -> Result<(), Invalid> {
        match &mut object.spec {
            Spec::Mutator(mutator) => mutator.reach = Arc::clone(&self.reach),
            Spec::Constraint(constraint) => {
                constraint.reach = Arc::clone(&self.reach);
                let template =
                    self.template(&constraint.kind).ok_or_else(|| self.unknown(&constraint.kind))?;
                constraint.template = Some(Arc::clone(template));
                let mut unknown = Vec::new();
                schema::apply(&template.schema, &mut constraint.parameters, &mut unknown)
                    .within("parameters")
                    .within("spec")?;
                let unknown = unknown.into_iter().filter(|_| !template.has_legacy_schema);
                warnings.extend(unknown.map(|doubt| doubt.within("parameters").within("spec")));
            }
            _ => {}
        }
        Ok(())
    }

    fn unknown(&self, kind: &str) -> Invalid {
        let mut known: Vec<_> = self.templates.keys().map(String::as_str).collect();
        known.sort_unstable();
        Invalid::new(format_args!("no ConstraintTemplate defines the kind {kind}"))
            .suggesting(kind, &known)
            .within("kind")
    }
}

/// Links the objects of a set of files.
pub fn link(items: &mut [Loaded], errors: &mut Vec<Diagnostic>) {
    let linker = Linker::new(items.iter().map(|item| &item.definition), None);
    for Loaded { definition, origin, warnings, .. } in items {
        let (Definition::Gatekeeper(object), mut doubts) = (definition, Vec::new()) else { continue };
        errors.extend(linker.link(object, &mut doubts).err().map(|invalid| origin.error(invalid)));
        warnings.extend(doubts.into_iter().map(|doubt| origin.warning(doubt)));
    }
}
