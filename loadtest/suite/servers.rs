//! The servers under test, and what Linux says they use.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::Result;
use crate::generator::{self, Load, Summary, Target};
use crate::support::{Authority, Client, ControlPlane, Daemon, free_port, run};

/// Linux takes it for loopback. The API server does not, so it speaks HTTP/1.1 as it does to a Service.
const THIS_HOST: &str = "0.0.0.0";

/// What every server is started with.
pub struct Lab {
    pub usher: PathBuf,
    pub authority: Authority,
    pair: (PathBuf, PathBuf),
    pub folder: TempDir,
    /// The generator's processor and the server's, if they can be kept apart.
    processors: Option<(String, String)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    /// On one processor, away from the generator.
    Pinned,
    Anywhere,
}

impl Lab {
    pub fn new(usher: Option<&Path>) -> Result<Self> {
        let built = std::env::current_exe()?.with_file_name("../usher");
        let usher = usher.map_or(built, Path::to_owned);
        if !usher.is_file() {
            return Err(format!("{} does not exist; loadtest/run builds it", usher.display()).into());
        }
        let (authority, folder) = (Authority::generate(), tempfile::tempdir()?);
        let names = ["127.0.0.1", THIS_HOST, "usher.usher.svc"].map(String::from);
        let pair = authority.sign(&rcgen::CertificateParams::new(names)?).write(folder.path());
        Ok(Self { usher, authority, pair, folder, processors: two_processors() })
    }

    pub fn floor(&self, placement: Placement) -> Result<Server<'_>> {
        let mut command = self.command(&std::env::current_exe()?, placement);
        let ready = |port| Client::https(port, &self.authority.pem()).connect().is_ok();
        self.start("floor", command.arg("floor"), free_port(), placement, ready)
    }

    /// usher with one worker, like the floor.
    pub fn usher(&self, policies: &Path, placement: Placement) -> Result<Server<'_>> {
        self.usher_with(free_port(), placement, |it| it.args(["--workers=1", "--policies"]).arg(policies))
    }

    /// Stores `policies` in `cluster`, which must have the namespace `usher`, and serves them from there.
    pub fn usher_in(&self, cluster: &ControlPlane, policies: &Path) -> Result<Server<'_>> {
        cluster.apply(&run(Command::new(&self.usher).arg("crds"), "").success()).success();
        cluster.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]).success();
        cluster.kubectl(&["apply", "--server-side", "-f", &policies.to_string_lossy()]).success();
        let (port, authority) = (free_port(), self.folder.path().join("ca.crt"));
        std::fs::write(&authority, self.authority.pem())?;
        self.usher_with(port, Placement::Anywhere, |command| {
            command.args([
                "--cluster",
                "--namespace=usher",
                &format!("--webhook-url=https://{THIS_HOST}:{port}"),
            ]);
            command.arg("--tls-ca").arg(authority).env("KUBECONFIG", cluster.kubeconfig())
        })
    }

    fn usher_with(
        &self,
        port: u16,
        placement: Placement,
        configure: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Server<'_>> {
        let mut command = self.command(&self.usher, placement);
        let metrics = free_port();
        configure(command.args(["serve", &format!("--metrics-listen=127.0.0.1:{metrics}")]));
        let ready =
            |_| Client::http(metrics).try_get("/health/readiness").is_ok_and(|probe| probe.status == 200);
        self.start("usher", &mut command, port, placement, ready)
    }

    fn command(&self, program: &Path, placement: Placement) -> Command {
        let Some((_, processor)) = self.processors.as_ref().filter(|_| placement == Placement::Pinned) else {
            return Command::new(program);
        };
        let mut taskset = Command::new("taskset");
        taskset.args(["-c", processor]).arg(program);
        taskset
    }

    fn start(
        &self,
        name: &'static str,
        command: &mut Command,
        port: u16,
        placement: Placement,
        ready: impl Fn(u16) -> bool,
    ) -> Result<Server<'_>> {
        command.arg(format!("--listen=127.0.0.1:{port}"));
        command.arg("--tls-cert").arg(&self.pair.0).arg("--tls-key").arg(&self.pair.1);
        let mut process = Daemon::spawn(command, &self.folder.path().join(format!("{name}-{port}.log")));
        crate::support::wait_until(name, || !process.is_running() || ready(port));
        if !process.is_running() {
            return Err(format!("{name} did not start: {}", process.log().trim_end()).into());
        }
        Ok(Server { name, port, process, placement, lab: self })
    }

    /// Keeps the calling thread off the servers' processor.
    fn pin_generator(&self) -> Result {
        let Some((processor, _)) = &self.processors else { return Ok(()) };
        let thread = std::fs::read_link("/proc/thread-self")?;
        Command::new("taskset").args(["-pc", processor]).args(thread.file_name()).output()?;
        Ok(())
    }
}

/// The first and the last processor that this process may use, if they differ and `taskset` exists.
fn two_processors() -> Option<(String, String)> {
    Command::new("taskset").arg("--version").output().ok()?;
    let allowed = status_field("self", "Cpus_allowed_list").ok()?;
    let mut ends = allowed.split([',', '-']).map(String::from);
    Some((ends.next()?, ends.next_back()?))
}

fn status_field(process: &str, field: &str) -> Result<String> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    Ok(value.ok_or("/proc does not have the expected form")?.trim().to_owned())
}

pub struct Server<'a> {
    pub name: &'static str,
    pub port: u16,
    process: Daemon,
    placement: Placement,
    lab: &'a Lab,
}

pub struct Measured {
    pub summary: Summary,
    /// The server's processor time for each good answer.
    pub cpu_us: f64,
}

impl Server<'_> {
    /// Fails if any answer is wrong.
    pub fn put_under(&self, load: &Load, route: &str) -> Result<Measured> {
        let url = format!("https://127.0.0.1:{}{route}", self.port).parse()?;
        let target = Target::new(&url, &self.lab.authority.pem(), None)?;
        let mut before = Ok(Duration::ZERO);
        let generate = || {
            if self.placement == Placement::Pinned {
                self.lab.pin_generator()?;
            }
            generator::run(self.name, &target, load, || before = self.processor_time())
        };
        let summary = std::thread::scope(|scope| scope.spawn(generate).join());
        let summary = summary.map_err(|_| "the generator panicked")??;
        summary.check()?;
        let used = self.processor_time()?.saturating_sub(before?);
        Ok(Measured { cpu_us: used.as_secs_f64() * 1e6 / summary.counts.good as f64, summary })
    }

    /// Waits until usher has written its webhooks, and the API server has called one of them.
    pub fn wait_until_called(&self) {
        let is_reached = || self.process.log().contains("the API server reaches the webhook");
        crate::support::wait_until("the API server to reach usher", is_reached);
    }

    /// Of all threads, in user and kernel mode, to the nanosecond.
    fn processor_time(&self) -> Result<Duration> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.process.pid()))?;
        let stats = threads
            .flatten()
            .filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
        Ok(stats.filter_map(|stat| stat.split(' ').next()?.parse().ok()).map(Duration::from_nanos).sum())
    }

    /// The most memory that was ever resident, the program's own pages included.
    pub fn peak_mebibytes(&self) -> Result<f64> {
        let peak = status_field(&self.process.pid().to_string(), "VmHWM")?;
        Ok(peak.trim_end_matches(" kB").parse::<f64>()? / 1024.0)
    }
}
