//! Small scripts on `PATH`, for the clients that no variable reaches.

use crate::model::{Control, Entry};
use crate::projection::{Projector, Redirect, Style};

pub(super) static PATH: Redirect = Redirect {
    variable: "PATH",
    target: "bin",
    style: Style::PathList {
        default: "/usr/local/bin:/usr/bin:/bin",
    },
};

/// Sets `$dir` to the projection, and `$real` to the program of this name that `PATH` has after
/// the wrapper. Looking only after it keeps two wrappers from calling each other.
const FIND_PROGRAM: &str = r#"dir=${0%/bin/*} real= rest=:$PATH:
rest=${rest#*":$dir/bin:"}
while [ -z "$real" ] && [ -n "$rest" ]; do
  folder=${rest%%:*} rest=${rest#*:}
  if [ "$folder" != "$dir/bin" ] && [ -f "$folder/${0##*/}" ] && [ -x "$folder/${0##*/}" ]; then
    real=$folder/${0##*/}
  fi
done
if [ -z "$real" ]; then
  echo "${0##*/}: not found" >&2
  exit 127
fi
"#;

/// Whether a route may be taken that runs code of ours inside the client. That would also reach the
/// caller's own shell after `eval`, so it takes `run`, or the wish to fail closed.
pub(super) fn is_allowed(projector: &Projector<'_, '_>, entry: Entry) -> bool {
    let view = projector.view;
    if projector.is_under_run() {
        return true;
    }
    let _ = entry;
    view.request.fail_closed != crate::model::FailClosed::Never
        && view.outside.control_of(view.request.dir) == Control::User
}

/// Puts a script in front of the program of its name. Says whether `PATH` can hold its folder.
pub(super) fn wrap(projector: &mut Projector<'_, '_>, name: &'static str, body: &str) -> bool {
    if !PATH.fits(projector.view.request.dir) {
        return false;
    }
    projector.script(name, &[FIND_PROGRAM, body].concat());
    projector.redirect(&PATH);
    projector.keep();
    true
}

/// The way to offer where `is_allowed` says no.
pub(super) fn by_run() -> (String, String) {
    let action = "put registry-preflight run in front of the launcher";
    let effect = "The client then gets the projection by itself, and no file is edited.";
    (action.to_owned(), effect.to_owned())
}

pub(super) fn for_one_command(command: String) -> (String, String) {
    let effect = "Gives the projection to that command alone, and changes nothing outside.";
    (command, effect.to_owned())
}
