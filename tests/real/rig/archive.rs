//! Packs files, as a package's author would.

use crate::support::{Home, Run, WORKDIR};

pub enum Packing {
    Tar,
    Zip,
}

/// A tar or zip file in a scratch folder.
pub struct Archive(Home);

impl Archive {
    pub fn of(packing: Packing, files: &[(&str, &str)]) -> Self {
        let mut scratch = Home::new();
        for (name, text) in files {
            scratch.file(&format!("{WORKDIR}/{name}"), text);
        }
        let (program, options) = match packing {
            Packing::Tar => ("tar", "-czf"),
            Packing::Zip => ("zip", "-qD"),
        };
        let names = files.iter().map(|(name, _)| name);
        Run::of(
            scratch
                .command(program)
                .arg(options)
                .arg(scratch.path("~/archive.bin"))
                .args(names),
        )
        .exits(0);
        Self(scratch)
    }

    pub fn bytes(&self) -> Vec<u8> {
        std::fs::read(self.0.path("~/archive.bin")).unwrap()
    }

    /// Returns the archive's hexadecimal digest, computed by a program such as `sha256sum`.
    pub fn digest(&self, program: &str) -> String {
        let run = Run::of(self.0.command(program).arg(self.0.path("~/archive.bin")));
        run.exits(0).stdout.split(' ').next().unwrap().to_owned()
    }
}
