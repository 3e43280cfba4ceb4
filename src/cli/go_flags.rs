//! What scripts written for a Go program put on a command line.

use std::ffi::OsString;

use clap::{ArgAction, Command, CommandFactory};

use super::Cli;

/// The flags of Kyverno's logging library. They are accepted and change nothing.
#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct Logging {
    #[arg(short, long, hide = true, aliases = [
        "vmodule", "log_backtrace_at", "log_dir", "log_file", "log_file_max_size", "stderrthreshold",
    ])]
    v: Vec<String>,
    #[arg(long, hide = true, aliases = [
        "add_dir_header", "alsologtostderr", "one_output", "skip_headers", "skip_log_headers",
    ])]
    logtostderr: bool,
}

/// Kyverno takes `--kubeconfig` also where it uses no cluster.
#[derive(clap::Args)]
pub struct NoCluster {
    #[arg(long, hide = true)]
    kubeconfig: Option<OsString>,
}

/// Rewrites `--switch=true` as `--switch` and drops `--switch=false`, neither of which clap takes.
pub fn plain_switches(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let root = Cli::command();
    let mut command = &root;
    let mut plain = Vec::new();
    for argument in arguments {
        command = command.find_subcommand(&argument).unwrap_or(command);
        let assignment = argument.to_str().and_then(|text| text.strip_prefix("--")?.split_once('='));
        match assignment.filter(|(name, _)| is_switch(command, name)) {
            Some((name, "true" | "True" | "TRUE" | "1")) => plain.push(format!("--{name}").into()),
            Some((_, "false" | "False" | "FALSE" | "0")) => {}
            _ => plain.push(argument),
        }
    }
    plain
}

fn is_switch(command: &Command, name: &str) -> bool {
    command.get_arguments().filter(|flag| matches!(flag.get_action(), ArgAction::SetTrue)).any(|flag| {
        flag.get_long() == Some(name) || flag.get_all_aliases().is_some_and(|names| names.contains(&name))
    })
}
