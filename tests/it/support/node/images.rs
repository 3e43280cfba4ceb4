//! Putting images on the node, which can pull none from outside.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use super::Node;
use crate::support::{program, repository, run};

impl Node {
    /// Loads the image that `deploy/release` makes of the built usher. It has the name that the chart gives by default.
    pub fn load_usher(&self) {
        self.load_release(Path::new(env!("CARGO_BIN_EXE_usher")), env!("CARGO_PKG_VERSION"));
    }

    /// Loads the image that `deploy/release` makes of `binary`, as `registry.invalid/usher:TAG`.
    pub fn load_release(&self, binary: &Path, tag: &str) {
        // Compressing takes seconds, so the tests share the result until the binary or the release's code changes.
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("image-{tag}"));
        fs::create_dir_all(&folder).unwrap();
        let lock = File::create(folder.join("lock")).unwrap();
        lock.lock().unwrap();
        let code = fs::read_dir(repository("deploy/releasing")).unwrap().map(|entry| entry.unwrap().path());
        let inputs =
            code.filter(|path| path.is_file()).chain([repository("deploy/release"), binary.to_owned()]);
        let stamp: String =
            inputs.map(|path| format!("{path:?} {:?}\n", path.metadata().unwrap().modified())).collect();
        if fs::read_to_string(folder.join("stamp")).ok().as_ref() != Some(&stamp) {
            let mut release = Command::new(repository("deploy/release"));
            release
                .args(["--only=image", "--tag", tag])
                .arg("--binary")
                .arg(binary)
                .arg("--out")
                .arg(&folder);
            run(&mut release, "").success();
            fs::write(folder.join("stamp"), stamp).unwrap();
        }
        let checksums = fs::read_to_string(folder.join("SHA256SUMS")).unwrap();
        drop(lock);
        self.load_archive(&folder.join(checksums.split_whitespace().nth(1).unwrap()));
    }

    /// Loads an image, named as in `registry.invalid/server:1`, that runs `program`. A Pod's `args` follow `arguments`,
    /// and its `command` finds the program at /program.
    pub fn load_program(&self, image: &str, program: &Path, arguments: &[&str]) {
        let archive = self.file("program.tar");
        let mut pack = Command::new("python3");
        pack.args(["-m", "tests.rig.pack"]).current_dir(repository("")).env("PYTHONPATH", "deploy");
        run(pack.arg(&archive).arg(image).arg(program).args(arguments), "").success();
        self.load_archive(&archive);
    }

    /// Loads an image that does nothing until it is stopped.
    pub fn load_idle(&self, image: &str) {
        self.load_program(image, &program("catatonit").unwrap(), &["-P"]);
    }

    pub fn load_archive(&self, archive: &Path) {
        run(ctr().args(["images", "import"]).arg(archive), "").success();
    }
}

/// containerd's client, for the images and containers of Kubernetes.
pub(super) fn ctr() -> Command {
    let mut command = Command::new("ctr");
    command.arg("--namespace=k8s.io");
    command
}
