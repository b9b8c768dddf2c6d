//! The way to a client that no variable reaches: the projected lines go into the project's own file.

use crate::plan::PlanBuilder;

/// An action and its effect. Appended lines replace the project's own, so keys that `clash` have to be merged.
pub(super) fn add_to_project(
    builder: &PlanBuilder<'_, '_>,
    file: &str,
    target: &str,
    clash: bool,
) -> (String, String) {
    let path = builder.shown_path(file);
    if clash {
        let effect = "The projected lines hold no secret. Both files have some of the keys: keep the project's values.";
        return (format!("merge {path} into {target}"), effect.to_owned());
    }
    // The project's last line may have no end.
    let cat = if builder
        .view
        .outside
        .exists(&builder.view.outside.workdir.join(target))
    {
        "echo | cat -"
    } else {
        "cat"
    };
    let effect = "Adds the projected lines, which hold no secret, to the project's own file.";
    (format!("{cat} {path} >> {target}"), effect.to_owned())
}
