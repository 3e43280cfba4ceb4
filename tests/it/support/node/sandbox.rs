//! The namespaces in which the node lives. It reaches no other host, and changes nothing on the machine.

use std::fs;
use std::process::Command;

use super::{NODE_ADDRESS, SERVICES};
use crate::support::isolation::runs_under;
use crate::support::run;

/// The kubelet sets these for the whole machine unless it reads these values.
const KERNEL_SETTINGS: [(&str, &str); 6] = [
    ("vm/overcommit_memory", "1"),
    ("vm/panic_on_oom", "0"),
    ("kernel/panic", "10"),
    ("kernel/panic_on_oops", "1"),
    ("kernel/keys/root_maxkeys", "1000000"),
    ("kernel/keys/root_maxbytes", "25000000"),
];

/// Whether the caller is the copy of the test that runs inside. If not, that copy has passed or was skipped.
pub fn enter() -> bool {
    // With a process namespace, every container ends with the test. catatonit reaps the orphans meanwhile.
    let unshare = "--net --mount --uts --ipc --pid --mount-proc --kill-child catatonit --";
    if !runs_under(
        &unshare.split(' ').collect::<Vec<_>>(),
        "a node needs root, with the right to make namespaces",
    ) {
        return false;
    }
    fs::write("/proc/sys/kernel/hostname", "node").unwrap();
    replace_state_folders();
    protect_the_kernel();
    // Containers must see the volumes that the kubelet mounts.
    execute("mount --make-rshared /");
    execute("ip link add pods type bridge");
    execute(&format!("ip address add {NODE_ADDRESS}/24 dev pods"));
    execute("ip link set pods up");
    execute(&format!("ip route add {SERVICES} dev pods"));
    true
}

fn execute(line: &str) -> String {
    let mut words = line.split(' ');
    run(Command::new(words.next().unwrap()).args(words), "").success()
}

fn replace_state_folders() {
    execute("mount --types tmpfs state /run");
    execute("mount --types tmpfs state /var/log");
    // deploy/release asks dpkg about the image's files, so that folder is carried over.
    execute("mount --mkdir --bind --read-only /var/lib/dpkg /run/dpkg");
    execute("mount --types tmpfs state /var/lib");
    execute("mount --mkdir --move /run/dpkg /var/lib/dpkg");
}

fn protect_the_kernel() {
    for hierarchy in execute("findmnt --raw --noheadings --output TARGET --types cgroup,cgroup2").lines() {
        execute(&format!("mount --options remount,bind,ro {hierarchy}"));
    }
    for folder in ["/proc/sys/kernel", "/proc/sys/vm"] {
        execute(&format!("mount --bind --read-only {folder} {folder}"));
    }
    for (setting, value) in KERNEL_SETTINGS {
        let copy = format!("/run/{}", setting.replace('/', "."));
        fs::write(&copy, value).unwrap();
        execute(&format!("mount --bind {copy} /proc/sys/{setting}"));
    }
}
