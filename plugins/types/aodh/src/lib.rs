//! What Aodh's alarms share. Each type has a rule of its own, and the rest is [`Common`].

mod common;
mod life;

pub use common::{Common, Comparison, Threshold};
pub use life::{
    Alarm, CAPABILITIES, attribute, create, delete, import, observe, set_paused, update,
};

/// Makes an [`Alarm`] a resource type, perhaps with older names and further rights.
#[macro_export]
macro_rules! alarm {
    ($type:ty, $name:literal $(, aliases = $aliases:expr)? $(, rights = $rights:expr)?) => {
        #[derive(Attributes)]
        struct AlarmAttributes {
            /// All that Aodh says of it.
            #[attribute(live)]
            show: Object,
        }

        #[resource]
        impl Resource for $type {
            const NAME: &str = $name;
            const SERVICE: &str = "alarming";
            $(const ALIASES: &[&str] = $aliases;)?
            const CAPABILITIES: &[Capability] = &[$crate::CAPABILITIES $(, $rights)?];
            type Attributes = AlarmAttributes;

            fn create(&self) -> Result<Outcome> {
                $crate::create(self)
            }

            fn effects(&self, _: &Plan) -> Result<Effects> {
                Ok(Effects::contained().changing(&["show"]))
            }

            fn update(&self, _: &Self) -> Result<Outcome> {
                $crate::update(self)
            }

            fn suspend(&self) -> Result<()> {
                $crate::set_paused(self, true)
            }

            fn resume(&self) -> Result<()> {
                $crate::set_paused(self, false)
            }

            fn observe(&self) -> Result<Observation> {
                $crate::observe(self)
            }

            fn attribute(&self, _: &str) -> Result<Value> {
                $crate::attribute()
            }

            fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
                $crate::import(existing)
            }

            fn delete(&self) -> Result<()> {
                $crate::delete()
            }
        }
    };
}
