//! Rootless podman with one image, for one home. The Docker client talks to the same podman.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use crate::rig::tool;
use crate::support::{Home, Run, WORKDIR};

pub const IMAGE: &str = "localhost/box";

/// A running rootless podman, which is stopped on drop.
pub struct Engine(Child);

impl Engine {
    /// Starts podman for this home. The image's `PATH` is its own program folder followed by `images_path`.
    pub fn start(home: &mut Home, images_path: &str) -> Self {
        let folder = home.root().join("engine");
        fs::create_dir(&folder).unwrap();
        fs::set_permissions(home.root(), fs::Permissions::from_mode(0o755)).unwrap();
        home.set("XDG_RUNTIME_DIR", "/run/dev")
            .set("DOCKER_HOST", "unix:///run/dev/own.sock")
            .set("CONTAINERS_CONF", "/etc/containers/containers.conf")
            .set("CONTAINERS_STORAGE_CONF", "/etc/containers/storage.conf")
            .set("PODMAN_IGNORE_CGROUPSV1_WARNING", "1");
        hand_over(home);
        let log = folder.join("log");
        let mut child = home
            .command("unshare")
            .args(["--mount", "--pid", "--kill-child", "--mount-proc"])
            .args(["sh", "-c", include_str!("engine.sh"), "engine.sh"])
            .args([&folder, tool("podman").parent().unwrap()])
            .arg(images_path)
            .stdout(Stdio::piped())
            .stderr(fs::File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let answer = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let engine = Self(child);
        assert!(
            answer.is_some_and(|line| line.unwrap() == "ready"),
            "podman did not start: {}",
            fs::read_to_string(log).unwrap()
        );
        engine
    }

    /// Runs a command in the workdir, as the user who owns the podman instance.
    pub fn run(&self, home: &Home, command: &[impl AsRef<str>]) -> Run {
        hand_over(home);
        let namespaces = format!("/proc/{}/ns", self.0.id());
        Run::of(
            home.command("timeout")
                .args(["100", "nsenter"])
                .arg(format!("--mount={namespaces}/mnt"))
                .arg(format!("--pid={namespaces}/pid_for_children"))
                .args(["--setuid=1500", "--setgid=1500", "env", "-C"])
                .arg(home.path(WORKDIR))
                .args(command.iter().map(|word| home.fill(word.as_ref()))),
        )
    }

    pub fn shell(&self, home: &Home, script: &str) -> Run {
        self.run(home, &["sh", "-c", script])
    }
}

/// Gives the home's files to the podman user, because the test writes them as root.
fn hand_over(home: &Home) {
    home.shell("sh", "chown -hR --from=0 1500:1500 ~").exits(0);
}

impl Drop for Engine {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
