pub mod machine;
pub mod secret;
pub mod syntax;
pub mod sandbox;
