//! Small scripts on `PATH`, for the clients that no variable reaches.

use crate::model::{Client, Control, Entry};
use crate::projection::{Projector, Redirect, SandboxView};

pub(super) static PATH: Redirect =
    Redirect::new("PATH", "bin").first_in_list("/usr/local/bin:/usr/bin:/bin");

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

/// The last line of a wrapper that only sets variables.
const START_PROGRAM: &str = "exec \"$real\" \"$@\"\n";

/// Whether a client may be given code of ours to run. After `eval` the caller's own shell would run
/// it too, so the sandbox must be unable to change it.
pub(super) fn may_run_our_code(view: &SandboxView<'_>) -> bool {
    view.is_under_run() || view.outside.control_of(view.request.dir) == Control::User
}

pub(super) fn can_wrap(view: &SandboxView<'_>) -> bool {
    PATH.fits(view.request.dir) && may_run_our_code(view)
}

/// Puts a script in front of each program of these names. Says whether that can be done.
pub(super) fn wrap(projector: &mut Projector<'_>, names: &[&'static str], body: &str) -> bool {
    install(projector, names, &[FIND_PROGRAM, body].concat())
}

/// As `wrap`, for lines that may answer in the program's place, so that it need not be installed.
pub(super) fn answer_before(
    projector: &mut Projector<'_>,
    name: &'static str,
    lines: &str,
) -> bool {
    let script = [lines, FIND_PROGRAM, START_PROGRAM].concat();
    install(projector, &[name], &script)
}

fn install(projector: &mut Projector<'_>, names: &[&'static str], script: &str) -> bool {
    if !can_wrap(projector.view) {
        return false;
    }
    for name in names {
        projector.script(name, script);
    }
    projector.redirect(&PATH);
    projector.keep();
    true
}

/// As `wrap`, for lines that set variables. They go after those that these programs have already.
pub(super) fn set_for(projector: &mut Projector<'_>, names: &[&'static str], lines: &str) -> bool {
    let earlier = match projector.written(names[0]) {
        Some(script) => script
            .split_once(FIND_PROGRAM)
            .and_then(|(_, body)| body.strip_suffix(START_PROGRAM)),
        None => Some(""),
    };
    let body = earlier.map(|earlier| [earlier, lines, START_PROGRAM].concat());
    body.is_some_and(|body| wrap(projector, names, &body))
}

/// Why a client gets no wrapper, as the rest of a sentence that starts with "since".
pub(super) const NO_WRAPPER: &str = "it needs a wrapper, and DIR is no safe place for one";

/// Reports that a client goes without this entry for want of a wrapper.
pub(super) fn report_missing(projector: &mut Projector<'_>, client: &'static Client, entry: Entry) {
    projector.unreached(client, entry, NO_WRAPPER, vec![by_run()]);
}

/// The way to offer where there can be no wrapper.
pub(super) fn by_run() -> (String, String) {
    let action = "put registry-preflight run in front of the launcher";
    let effect = "The client then gets the projection by itself, and no file is edited.";
    (action.to_owned(), effect.to_owned())
}

pub(super) fn for_one_command(command: String) -> (String, String) {
    let effect = "Gives the projection to that command alone, and changes nothing outside.";
    (command, effect.to_owned())
}
