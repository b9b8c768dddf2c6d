//! Builds wrappers: small scripts on `PATH` that configure the clients which no environment
//! variable can redirect.

use crate::model::{Client, Control, Entry};
use crate::projection::{Projector, Redirect, SandboxView};
use crate::sandbox::Channel;

pub(super) static PATH: Redirect =
    Redirect::new("PATH", "bin").first_in_list("/usr/local/bin:/usr/bin:/bin");

/// Shell code that sets `$dir` to the projection folder and `$real` to the wrapped program. It
/// searches `PATH` only after the wrapper's folder, so that two wrappers cannot call each other.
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

/// Whether it is safe to have a client run a generated script. After `eval` the user's own shell
/// would run the script too, so the sandbox must be unable to modify it.
pub(super) fn may_run_our_code(view: &SandboxView<'_>) -> bool {
    view.is_under_run() || view.outside.control_of(view.request.dir) == Control::User
}

pub(super) fn can_wrap(view: &SandboxView<'_>) -> bool {
    PATH.fits(view.request.dir) && may_run_our_code(view)
}

/// Whether the command that the user gives the launcher would bypass its wrapper. nono looks that
/// command up on the user's own `PATH`, and only then applies the variables from the hook.
pub(super) fn misses_first_command(view: &SandboxView<'_>) -> bool {
    view.request.delivery.channel == Channel::HookValues
}

/// Installs a wrapper that runs `body` for each program in `names`. Returns whether wrappers can be
/// used.
pub(super) fn wrap(projector: &mut Projector<'_>, names: &[&'static str], body: &str) -> bool {
    install(projector, names, &[FIND_PROGRAM, body].concat())
}

/// Installs a wrapper whose `lines` run first and may answer without the real program, which then
/// need not be installed. Returns whether wrappers can be used.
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

/// Appends `lines` that set variables to the wrappers for `names`, creating the wrappers if needed.
/// Returns whether that succeeded.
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

/// The reason reported when a client cannot get a wrapper, worded to follow "because".
pub(super) const NO_WRAPPER: &str =
    "it needs a wrapper script, and none can be put safely in the --project folder";

/// Reports that a client will not get `entry`, because no wrapper can be installed.
pub(super) fn report_missing(projector: &mut Projector<'_>, client: &'static Client, entry: Entry) {
    projector.unreached(client, entry, NO_WRAPPER, vec![by_run()]);
}

/// Returns the action and effect of the fix that suggests `run`, for when no wrapper can be
/// installed.
pub(super) fn by_run() -> (String, String) {
    let action = "launch with `registry-preflight run LAUNCHER`, without --project or eval";
    let effect = "LAUNCHER is the command that starts your sandbox. Keep your other options.";
    (action.to_owned(), effect.to_owned())
}

/// Returns the action and effect of a fix that passes the projection to a single command.
pub(super) fn for_one_command(command: String) -> (String, String) {
    let effect = "Only that command uses the generated config.";
    (command, effect.to_owned())
}
