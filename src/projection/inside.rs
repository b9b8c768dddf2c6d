//! Builds the script that runs inside the sandbox, for settings that depend on values only the
//! sandbox knows, such as its proxy's address.
//!
//! The user's shell sources `INSIDE`, which runs the steps in a plain `sh` and evaluates the
//! exports that they print. A step therefore cannot make the user's shell fail, be affected by its
//! aliases or leave other state in it. The file is self-contained because a hook passes on its
//! text.

use super::{INSIDE, Obstacle, Projection, Projector, header};
use crate::model::Client;
use crate::text::quote::Shell;

/// The script's preamble, which defines helper functions and the parts of the proxy's address.
const START: &str = include_str!("inside_start.sh");

impl Projector<'_> {
    /// Adds lines of POSIX shell to the script inside the sandbox, unless they are already there.
    /// They run before each command, and may use what `inside_start.sh` defines.
    pub fn inside(&mut self, lines: &str) {
        let steps = &mut self.plan.steps_inside;
        if !steps.iter().any(|(_, known)| known == lines) {
            steps.push((self.ecosystem, lines.to_owned()));
        }
        self.keep();
    }

    /// Records that the projection removes this obstacle for the client.
    pub fn remove_obstacle(&mut self, client: &'static Client, obstacle: Obstacle) {
        self.plan.removed_obstacles.push((client, obstacle));
        self.keep();
    }
}

impl Projection {
    pub(super) fn add_inside_file(&mut self) {
        let Some(&(ecosystem, _)) = self.steps_inside.first() else {
            return;
        };
        let mut script = START.to_owned();
        for (_, lines) in &self.steps_inside {
            script += &format!("\n{lines}");
        }
        let script = Shell::Posix.word(&script);
        let body = format!("eval \"$(/bin/sh -c {script} </dev/null 2>/dev/null || :)\"\n");
        self.add_file(INSIDE, header::line(INSIDE, false) + &body, ecosystem);
    }
}
