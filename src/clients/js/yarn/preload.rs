//! A Node preload script that, under `run`, makes Yarn's hidden config files read as empty. Yarn 1
//! and Berry abort on an unreadable config file in the home, and have no setting to skip it.

use crate::clients::js::berry;
use crate::clients::js::clients::YARN_WRAPPERS;
use crate::clients::js::npmrc::sources::{NPMRC, UNMOVED, YARNRC};
use crate::clients::wrapper;
use crate::model::{Control, Source};
use crate::projection::{Projector, Redirect};

pub(super) const SCRIPT: &str = "yarn-preload.cjs";

pub(super) static NODE_OPTIONS: Redirect = Redirect::new("NODE_OPTIONS", SCRIPT).last_option(
    "--require=",
    &["--max-old-space-size", "--max_old_space_size", "--use-"],
);

const NAMES: [&str; 3] = [".npmrc", ".yarnrc", ".yarnrc.yml"];

/// The preload script's code. Every Node program loads it, including the launcher, so it affects
/// only Yarn and only unreadable files. Yarn looks in the home, and again in each parent of the
/// workdir's real path.
const CODE: &str = r#"const fs = require("fs");
const path = require("path");
const isHidden = (file) => {
  try {
    fs.closeSync(fs.openSync(file));
  } catch (error) {
    return error.code === "EACCES" || error.code === "EPERM";
  }
  return false;
};
if (/\/(yarn|corepack)[^/]*$|\/\.yarn\/releases\//.test(process.argv[1])) {
  const home = require("os").homedir();
  const files = [home, fs.realpathSync(home)].flatMap((folder) => NAMES.map((name) => path.join(folder, name)));
  const hidden = files.filter(isHidden);
  for (const method of ["readFile", "readFileSync"]) {
    const read = fs[method];
    fs[method] = (file, ...rest) => read(hidden.includes(file) ? "/dev/null" : file, ...rest);
  }
}
"#;

/// The wrapper line that adds the preload script if the sandbox strips `NODE_OPTIONS`.
const WITH_PRELOAD: &str = r#"export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require=\"$dir/yarn-preload.cjs\""
"#;

pub(super) fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    if !view.is_under_run() || view.outside.control_of(view.request.dir) != Control::User {
        return;
    }
    let is_in_home = |source: &Source| {
        let mut known = NAMES.iter().map(|name| view.outside.home.join(name));
        known.any(|path| source.path() == Some(&path))
    };
    let mut files = projector.stopping_sources(&[&NPMRC, &UNMOVED, &YARNRC, &berry::YARNRC]);
    files.retain(|source| is_in_home(source));
    if files.is_empty() {
        return;
    }
    let passes = view.policy.variable(NODE_OPTIONS.variable).is_none();
    if passes && NODE_OPTIONS.fits(view.request.dir) {
        projector.redirect(&NODE_OPTIONS);
    } else if !wrapper::set_for(projector, YARN_WRAPPERS, WITH_PRELOAD) {
        return;
    }
    projector.write(SCRIPT, &format!("const NAMES = {NAMES:?};\n{CODE}"));
    projector.bypass(&files);
}
