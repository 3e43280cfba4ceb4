//! Small text formats that Kubernetes, Kyverno and Go define. Nothing here knows about JSON values.

pub mod anchor;
pub mod cron;
pub mod duration;
mod equal;
pub mod go_format;
pub mod go_regex;
pub mod go_time;
pub mod image_ref;
mod plural;
pub mod quantity;
pub mod ttl;
pub mod wildcard;

pub use equal::equal;
pub use image_ref::ImageRef;
pub use plural::plural;
pub use quantity::Quantity;
pub use wildcard::Wildcard;
