//! Tests that drive the built program, one module a topic. They share one binary, since linking is slow.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

pub mod support;

mod allocations;
mod background_cli;
mod background_failover;
mod background_handover;
mod background_model;
mod background_passwords;
mod background_rules;
mod background_scale;
mod background_upgrade;
mod cel_apiserver;
mod cel_corpus;
mod cel_policies;
mod cel_spec;
mod cel_textproto;
mod cleanup;
mod cli_apply;
mod cli_create;
mod cli_parity;
mod cli_serve;
mod cli_test;
mod cluster_lookups;
mod cluster_policies;
mod cluster_resilience;
mod cluster_webhooks;
mod deploy;
mod doctor;
mod explain;
mod fuzz;
mod harness;
mod images;
mod jmespath;
mod jmespath_cli;
mod layers;
mod loading;
mod loading_variables;
mod loadtest;
mod monotonic;
mod mutating_webhooks;
mod pod_security_examples;
mod regressions;
mod replay;
mod reported;
mod reports;
mod safe_defaults;
mod secrets;
mod serve;
mod shadow;
mod tenancy;
mod webhook_calls;
mod workloads;
