//! The step inside the sandbox, for what depends on values that only the sandbox knows, such as its
//! proxy's address.
//!
//! The user's shell sources `INSIDE`, which runs the steps in a plain `sh` and takes over the exports
//! that they print. So no step can fail that shell, meet its aliases or leave anything else in it.
//! The file stands alone, since a hook hands over its text.

use super::{INSIDE, Obstacle, Projection, Projector, header};
use crate::model::Client;
use crate::text::quote::Shell;

/// The functions that steps may call, and the parts of the proxy's address.
const START: &str = include_str!("inside_start.sh");

impl Projector<'_> {
    /// Adds lines of POSIX shell to the step inside, unless it has them. They run before each
    /// command, and may use what `inside_start.sh` defines.
    pub fn inside(&mut self, lines: &str) {
        let steps = &mut self.plan.steps_inside;
        if !steps.iter().any(|(_, known)| known == lines) {
            steps.push((self.ecosystem, lines.to_owned()));
        }
        self.keep();
    }

    /// Says that what was written takes this obstacle out of the client's way.
    pub fn mend(&mut self, client: &'static Client, obstacle: Obstacle) {
        self.plan.mended.push((client, obstacle));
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
