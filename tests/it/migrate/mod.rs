//! The move from Kyverno.

mod beside;
mod plan;
mod release;
mod stand_in;
mod whole;

const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1";
