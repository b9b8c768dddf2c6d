pub mod machine;
pub mod secret;
pub mod syntax;
