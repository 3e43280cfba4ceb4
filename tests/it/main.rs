//! Tests that drive the built program, one module a topic. They share one binary, since linking is slow.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

pub mod support;

mod allocations;
mod cel_apiserver;
mod cel_corpus;
mod cel_policies;
mod cel_spec;
mod cel_textproto;
mod cleanup;
mod cli_apply;
mod cli_serve;
mod cli_test;
mod cluster_lookups;
mod cluster_policies;
mod cluster_resilience;
mod cluster_webhooks;
mod deploy;
mod harness;
mod loadtest;
mod jmespath;
mod jmespath_cli;
mod layers;
mod loading;
mod loading_variables;
mod pod_security_examples;
mod reported;
mod reports;
mod serve;
