//! Finding and running programs.

use std::fs::File;
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use super::wait_for;

/// Says that the running test is skipped, past the test runner's capture of output.
#[expect(clippy::explicit_write, reason = "the test runner would capture `eprintln!`")]
pub fn skip(reason: &str) {
    let test = std::thread::current();
    writeln!(std::io::stderr(), "SKIPPED {}: {reason}", test.name().unwrap_or("a test")).unwrap();
}

/// Finds a program in `KUBEBUILDER_ASSETS` or on `PATH`. Without it the test is skipped, or fails in CI.
pub fn program(name: &str) -> Option<PathBuf> {
    let assets = std::env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut folders = assets.into_iter().chain(std::env::split_paths(&path));
    let found = folders.find_map(|folder| Some(folder.join(name)).filter(|file| file.is_file()));
    if found.is_none() {
        let reason = format!("{name} is neither on PATH nor in KUBEBUILDER_ASSETS");
        assert!(std::env::var_os("CI").is_none(), "{reason}, and CI skips nothing");
        skip(&reason);
    }
    found
}

/// A loopback port that nothing listens on and that no other test of this run is given.
///
/// It lies below the range of outgoing connections, one of which could otherwise take it before it is bound.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(fastrand::u32(..20_000)));
    loop {
        let port = 12_000 + (NEXT.fetch_add(1, Ordering::Relaxed) % 20_000) as u16;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

/// What a program that has ended left behind.
#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn ok(&self) -> bool {
        self.code == Some(0)
    }

    /// Standard output of a program that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.ok(), "expected success: {self:#?}");
        self.stdout
    }

    /// Standard error of a program that must have failed.
    #[track_caller]
    pub fn failure(self) -> String {
        assert!(!self.ok(), "expected a failure: {self:#?}");
        self.stderr
    }
}

/// Runs a command to its end, with `input` as its standard input.
pub fn run(command: &mut Command, input: &str) -> Finished {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // The program may end without reading its input.
        scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
        child.wait_with_output().unwrap()
    });
    Finished {
        code: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

/// A program in the background. Dropping it kills it, and shows the end of its log if the test is failing.
pub struct Daemon {
    child: Child,
    log: PathBuf,
}

impl Daemon {
    /// Starts the command with both its outputs going to the file `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Self {
        let file = File::create(log).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).spawn();
        Self { child: child.unwrap(), log: log.to_owned() }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        assert!(self.is_running(), "the program behind {:?} has ended", self.log);
    }

    /// Sends a signal, named as in `TERM`.
    pub fn signal(&self, name: &str) {
        let mut shell = Command::new("sh");
        run(shell.args(["-c", r#"kill -s "$0" "$1""#, name, &self.pid().to_string()]), "").success();
    }

    pub fn wait(&mut self) -> ExitStatus {
        wait_for("the program to end", || self.child.try_wait().unwrap().ok_or("it is still running"))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // It may have ended already.
        self.child.kill().ok();
        self.child.wait().ok();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- end of {}", self.log.display());
            for line in &lines[lines.len().saturating_sub(15)..] {
                eprintln!("{line:.400}");
            }
        }
    }
}
