//! Adapts a projection to a container, which has files and variables of its own. The projection has
//! another path inside, and nothing of the user's is there to be linked to or added to.

use std::path::Path;

use super::Inputs;
use crate::projection::{Part, Projection};
use crate::secret::Label;

/// Rewrites the links and lists of the projection for the container, and drops those that make
/// sense only outside.
pub(super) fn adapt(inputs: &Inputs<'_>, projection: &mut Projection) {
    let Some(mount_point) = &inputs.delivery().mount_point else {
        return;
    };
    let policy = &inputs.view.policy;
    projection.links.retain_mut(|(_, target)| {
        let is_there = policy.file(target, target).is_none();
        let inside = policy.path_inside(target);
        inside.map(|inside| *target = inside).is_some() || is_there
    });
    if let Some(bundles) = &inputs.observed.image_bundles {
        keep_images_certificates(inputs, mount_point, projection, bundles);
    }
    for export in &mut projection.exports {
        export.leave_list_to_sandbox(mount_point);
        // An env file cannot refer to the image's value, so it takes the default where that is safe.
        if inputs.delivery().is_env_file() && export.extends_list() && !export.is_often_an_images()
        {
            let default = export.list_default();
            let list = String::from_iter(
                export
                    .value
                    .iter()
                    .map(|part| part.as_text().unwrap_or(default)),
            );
            export.value = vec![Part::text(list.trim_end_matches(':'))];
        }
    }
}

/// Adds the image's own CAs to each copy of the user's bundle. If they could not be read, a CA
/// variable that the image sets is left alone.
fn keep_images_certificates(
    inputs: &Inputs<'_>,
    mount_point: &Path,
    projection: &mut Projection,
    bundles: &str,
) {
    let guard = &inputs.view.inventory.guard;
    let certificates = Label::certificates(bundles).filter(|blocks| !guard.trips_on(blocks));
    for copy in projection.files.iter_mut().filter(|file| file.is_bundle()) {
        let path = mount_point.join(copy.name).display().to_string();
        match &certificates {
            Some(certificates) => copy.content.push_str(certificates),
            None => projection.exports.retain(|export| {
                let is_images = inputs
                    .view
                    .policy
                    .image_value(&export.name)
                    .text()
                    .is_some();
                !is_images || export.shown() != path
            }),
        }
    }
}
