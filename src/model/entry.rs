//! The identity of a mapping, a credential or a setting.

/// Where a mapping, a credential or a setting stands.
#[derive(Clone, Copy)]
pub struct Entry {
    /// Unique in the inventory.
    pub id: usize,
    pub source: usize,
    pub line: Option<u32>,
}
