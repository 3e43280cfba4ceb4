//! `attestations`: signed in-toto statements, and the conditions on their predicates.

use super::attestors::AttestorSet;
use super::image::{Held, Image};
use crate::engine::Scope;
use crate::engine::conditions::{Conditions, Purpose};
use crate::engine::image_terms::{Proof, Terms};
use crate::engine::variables::compile_text;
use crate::expr::template::Text;
use crate::expr::{Eval, Fault, Question};
use crate::policy::classic::{self as written, Attestor, KeylessAttestor};
use crate::policy::{Invalid, Locate};
use crate::value::Value;

pub(super) struct Attestation {
    /// The variable that holds its predicate afterwards.
    pub name: String,
    predicate_type: Text,
    attestors: Box<[AttestorSet]>,
    conditions: Box<[Conditions]>,
}

impl Attestation {
    pub fn compile(written: &written::Attestation, base: &Terms, index: usize) -> Result<Self, Invalid> {
        let mut types = [&written.statement_type, &written.predicate_type].into_iter();
        let predicate_type =
            types.find(|it| !it.is_empty()).ok_or_else(|| Invalid::new("a type is required"))?;
        // As in Kyverno, without attestors anybody counts whom the trusted root has certified. For Notary, nobody has to sign.
        let anybody = Attestor { keyless: Some(KeylessAttestor::default()), ..Attestor::default() };
        let anybody = [written::AttestorSet { count: None, entries: vec![anybody] }];
        let attestors = if written.attestors.is_empty() { &anybody[..] } else { &written.attestors };
        let conditions = written.conditions.iter().enumerate();
        let conditions =
            conditions.map(|(index, it)| Conditions::compile(Some(it), Purpose::Permission).at_index(index));
        Ok(Self {
            name: written.name.clone(),
            predicate_type: compile_text(predicate_type).within("type")?,
            attestors: AttestorSet::compile_all(attestors, base, &format!(".attestations[{index}]"))?,
            conditions: conditions.collect::<Result<_, _>>().within("conditions")?,
        })
    }

    /// The predicate, if enough attestors have signed statements that meet the conditions.
    pub fn verify<'a>(&'a self, image: &Image<'a>, scope: &Scope<'a>) -> Eval<'a, Held<'a, Value<'a>>> {
        let (rt, predicate_type, mut predicate) = (scope.rt, scope.text(&self.predicate_type)?, Value::Null);
        for set in &self.attestors {
            let tally = set.tally(scope, "; ", &mut |terms| {
                let proof = Proof::ask(
                    &scope.image_query(Question::Attestation, image.address(rt), predicate_type, terms),
                    rt,
                )?;
                for statement in proof.statements {
                    if let Err(why) = self.check(statement.field("predicate"), scope)? {
                        return Ok(Proof::refused(rt.text(format_args!(
                            "attestation checks failed for {} and predicate {predicate_type}: {why}",
                            image.name
                        ))));
                    }
                }
                predicate = proof.statements.first().map_or(predicate, |first| first.field("predicate"));
                Ok(proof)
            })?;
            if !tally.is_met() {
                return Ok(Err(rt.text(format_args!(
                    "image attestations verification failed, verifiedCount: {}, requiredCount: {}, error: {}",
                    tally.verified, tally.required, tally.reasons
                ))));
            }
        }
        Ok(Ok(predicate))
    }

    /// The predicate's members are variables. One that lacks what a condition reads does not meet it.
    fn check<'a>(&'a self, predicate: Value<'a>, scope: &Scope<'a>) -> Eval<'a, Held<'a>> {
        let scope = predicate.members().fold(*scope, |scope, (name, value)| scope.with_variable(name, value));
        for conditions in &self.conditions {
            match conditions.hold(&scope) {
                Ok(true) => {}
                Ok(false) => return conditions.messages(&scope).map(Err),
                Err(fault @ (Fault::Error(_) | Fault::NotFound(_))) => {
                    return Ok(Err(scope.rt.describe(fault)));
                }
                Err(fault) => return Err(fault),
            }
        }
        Ok(Ok(()))
    }
}
