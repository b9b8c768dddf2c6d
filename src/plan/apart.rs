//! What differs for a sandbox that has files and variables of its own, as a container has. The
//! projection has another path inside, and nothing of the user's is there to be linked to or added to.

use std::path::PathBuf;

use super::{Inputs, Purpose, Site};
use crate::projection::{Delivery, Part, Projection};
use crate::sandbox::SandboxFacts;
use crate::secret::Label;
use crate::text::quote::Shell;

pub(super) struct Apart {
    /// The projection's path inside.
    pub dir: PathBuf,
    pub delivery: Delivery,
}

impl Apart {
    /// None where the exports are also good outside.
    pub fn of(inputs: &Inputs<'_>, abilities: &SandboxFacts) -> Option<Self> {
        let (policy, request) = (&inputs.view.policy, &inputs.view.request);
        let mount_point = abilities.mount_point.map(PathBuf::from);
        let is_asked_for = request.shell == Shell::EnvFile;
        let dir = match inputs.purpose {
            Purpose::Run => {
                return mount_point.map(|dir| Self {
                    dir,
                    delivery: Delivery::Flags,
                });
            }
            Purpose::Project if !is_asked_for => return None,
            _ if !is_asked_for && !abilities.initializer.is_some() => return None,
            _ if policy
                .file(&request.dir.join("file"), request.dir)
                .is_none() =>
            {
                policy.path_inside(request.dir)
            }
            // Whoever mounts the folder by hand expects it at its own path.
            _ => mount_point.filter(|_| abilities.initializer.is_some()),
        };
        Some(Self {
            dir: dir.unwrap_or(request.dir.to_owned()),
            delivery: Delivery::EnvFile,
        })
    }
}

/// Takes out of the projection what holds only outside.
pub(super) fn adapt(site: &Site<'_, '_>, projection: &mut Projection) {
    let Some(apart) = &site.apart else {
        return;
    };
    let policy = &site.view.policy;
    projection.links.retain_mut(|(_, target)| {
        let is_there = policy.file(target, target).is_none();
        let inside = policy.path_inside(target);
        inside.map(|inside| *target = inside).is_some() || is_there
    });
    if let Some(bundles) = &site.inputs.facts.image_bundles {
        keep_images_certificates(site, apart, projection, bundles);
    }
    for export in &mut projection.exports {
        export.leave_list_to_sandbox(&apart.dir);
        // An env file cannot refer to the image's value, so it takes the default where that is safe.
        if apart.delivery == Delivery::EnvFile
            && export.extends_list()
            && !export.is_often_an_images()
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

/// Adds the image's own CAs to each copy of the user's. If the image's could not be read, a variable
/// of the image's stays as it is.
fn keep_images_certificates(
    site: &Site<'_, '_>,
    apart: &Apart,
    projection: &mut Projection,
    bundles: &str,
) {
    let guard = &site.view.inventory.guard;
    let certificates = Label::certificates(bundles).filter(|blocks| !guard.trips_on(blocks));
    for copy in projection.files.iter_mut().filter(|file| file.is_bundle()) {
        let path = apart.dir.join(copy.name).display().to_string();
        match &certificates {
            Some(certificates) => copy.content.push_str(certificates),
            None => projection.exports.retain(|export| {
                let is_images = site.view.policy.image_value(&export.name).text().is_some();
                !is_images || export.shown() != path
            }),
        }
    }
}
