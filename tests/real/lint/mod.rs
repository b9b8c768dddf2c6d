//! The CI formats and examples against their real validators.
