//! The identity of a mapping, a credential or a setting.

/// Identifies a mapping, a credential or a setting, and gives its source and line.
#[derive(Clone, Copy)]
pub struct Entry {
    /// An id that is unique among all entries in the inventory.
    pub id: usize,
    pub source: usize,
    pub line: Option<u32>,
}
