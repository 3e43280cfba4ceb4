//! Running the built program.

use std::process::{Command, ExitStatus};

use tempfile::TempDir;

use super::{Client, Daemon, free_port, wait_for};

/// A command for the built program, with no settings inherited from the environment.
pub fn usher() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_usher"));
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("USHER_")) {
        command.env_remove(name);
    }
    command.env_remove("KUBECONFIG");
    command
}

/// A running `usher serve`, killed when this is dropped.
pub struct Usher {
    pub process: Daemon,
    pub port: u16,
    pub metrics_port: u16,
    _folder: TempDir,
}

impl Usher {
    /// Runs `command`, which is `usher serve …` without addresses, on free ports and waits until it is ready.
    pub fn start(command: &mut Command) -> Self {
        let mut usher = Self::spawn(command, free_port());
        usher.wait_until_ready();
        usher
    }

    /// Runs `command` with its webhook on `port` and does not wait.
    pub fn spawn(command: &mut Command, port: u16) -> Self {
        let metrics_port = free_port();
        command.arg(format!("--listen=127.0.0.1:{port}"));
        command.arg(format!("--metrics-listen=127.0.0.1:{metrics_port}"));
        let folder = tempfile::tempdir().unwrap();
        let process = Daemon::spawn(command, &folder.path().join("usher.log"));
        Self { process, port, metrics_port, _folder: folder }
    }

    pub fn is_ready(&self) -> bool {
        Client::http(self.metrics_port).try_get("/health/readiness").is_ok_and(|reply| reply.status == 200)
    }

    pub fn wait_until_ready(&mut self) {
        wait_for("usher", || {
            self.process.assert_running();
            if self.is_ready() { Ok(()) } else { Err("it is not ready") }
        });
    }

    pub fn log(&self) -> String {
        self.process.log()
    }

    /// Waits for a line of the log that contains `text`, and returns it.
    #[track_caller]
    pub fn wait_for_log(&self, text: &str) -> String {
        wait_for(text, || {
            self.log().lines().find(|line| line.contains(text)).map(String::from).ok_or("no line")
        })
    }

    /// The text of `/metrics`.
    pub fn metrics(&self) -> String {
        Client::http(self.metrics_port).get("/metrics").text()
    }

    /// The sum of the series called `name` that have all of `labels`.
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let has = |line: &str, (key, value): &(&str, &str)| {
            ['{', ','].iter().any(|before| line.contains(&format!("{before}{key}=\"{value}\"")))
        };
        self.metrics()
            .lines()
            .filter(|line| line.split(['{', ' ']).next() == Some(name))
            .filter(|line| labels.iter().all(|label| has(line, label)))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }

    /// Sends SIGTERM and waits for the end.
    pub fn terminate(&mut self) -> ExitStatus {
        self.process.signal("TERM");
        self.process.wait()
    }
}
