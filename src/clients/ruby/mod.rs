//! The Ruby clients: Bundler and RubyGems.

pub mod bundler;
pub mod gem;

const WITHOUT_MAPPING: &str = "will ask rubygems.org instead, and get a 404 or a stranger's gem";
