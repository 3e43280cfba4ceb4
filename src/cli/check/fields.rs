//! Finds the fields that a policy names and that the kinds which it matches do not have.

use super::classic_fields::Walk;
use super::findings::{At, Notes};
use super::kinds::KnownApis;
use crate::expr::jmespath::FieldCheck;
use crate::policy::admission::ObjectExpressions;
use crate::policy::classic::MatchResources;
use crate::policy::cleanup::Criteria;
use crate::policy::{Definition, Loaded};

pub fn check(item: &Loaded, apis: &KnownApis, notes: &mut Notes<'_>) {
    for expressions in ObjectExpressions::of(&item.definition, &item.json) {
        for (path, _, _, field) in expressions.undefined_in(apis.shape(&expressions.resources)) {
            notes.undefined(&path.into(), false, &field);
        }
    }
    let matched =
        |block: &MatchResources| apis.shape(&block.kinds().map(|it| vec![it.kinds()]).collect::<Vec<_>>());
    let (spec, mut walk) = (&item.json["spec"], Walk { apis, notes });
    match &item.definition {
        Definition::Policy(policy) => {
            for (index, rule) in policy.spec.rules.iter().enumerate() {
                let (at, scope) =
                    (At::spec().key("rules").index(index), FieldCheck::new(matched(&rule.match_resources)));
                walk.block(&at, &spec["rules"][index], scope.object.clone(), scope);
            }
        }
        Definition::Exception(exception) => {
            let scope = FieldCheck::new(matched(&exception.spec.match_resources));
            walk.block(&At::spec(), spec, scope.object.clone(), scope);
        }
        Definition::Cleanup(policy) if let Criteria::Classic(criteria) = &policy.criteria => {
            let (target, mut scope) = (matched(&criteria.match_resources), FieldCheck::default());
            scope.define("target", target.clone());
            walk.block(&At::spec(), spec, target, scope);
        }
        _ => {}
    }
}
