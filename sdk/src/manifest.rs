//! A type's part of the manifest, made at compile time.
//!
//! Each type leaves one JSON object in the module's `cresset-types` section, and
//! `cresset plugin build` joins them into the component's manifest.

use crate::schema::write_attributes;
use crate::writer::Writer;
use crate::{Attributes, Capability, Resource};

/// Whether a resource type is meant to be used.
#[derive(Debug, Clone, Copy)]
pub struct Support {
    status: &'static str,
    message: &'static str,
}

impl Support {
    /// It works.
    pub const SUPPORTED: Self = Self { status: "SUPPORTED", message: "" };

    /// It works, and the message says what is better.
    pub const fn deprecated(message: &'static str) -> Self {
        Self { status: "DEPRECATED", message }
    }

    /// It works, and lists of types leave it out.
    pub const fn hidden(message: &'static str) -> Self {
        Self { status: "HIDDEN", message }
    }

    /// It may not work.
    pub const fn unsupported(message: &'static str) -> Self {
        Self { status: "UNSUPPORTED", message }
    }
}

/// Describes a type of the named plugin, and gives the length of the text. An
/// empty buffer only measures.
pub const fn describe<T: Resource>(plugin: &str, version: &str, buffer: &mut [u8]) -> usize {
    let out = &mut Writer::new(buffer);
    out.open("{");
    out.text("plugin", plugin);
    out.text("version", version);
    out.key("capabilities").open("[");
    Capability::all(T::CAPABILITIES).write(out);
    out.close("]");

    out.key("type").open("{");
    out.text("name", T::NAME);
    out.key("aliases").strings(T::ALIASES);
    out.text("description", T::SCHEMA.description());
    out.key("support").open("{");
    out.text("status", T::SUPPORT.status);
    out.text("message", T::SUPPORT.message);
    out.close("}");
    T::SCHEMA.write_properties(out.key("properties"));
    write_attributes(<T::Attributes as Attributes>::FIELDS, out.key("attributes"));
    <T::UpdatePolicy as crate::Property>::SCHEMA.write_properties(out.key("update_policy"));
    out.flag("open_properties", T::OPEN_PROPERTIES);
    out.flag("open_attributes", T::OPEN_ATTRIBUTES);
    out.flag("snapshot_policy", T::SNAPSHOT_POLICY);
    out.flag("always_plan", T::ALWAYS_PLAN);
    out.flag("holds_data", T::HOLDS_DATA);
    out.flag("for_admins", T::FOR_ADMINS);
    out.text("service", T::SERVICE);
    out.text("extension", T::EXTENSION);
    out.text("object", T::OBJECT);
    out.text("named_by", T::NAMED_BY);
    out.key("exports").strings(T::EXPORTS);
    out.close("}");
    out.close("}");
    out.length()
}

/// Makes one plugin of several types, each marked `#[resource(bundled)]`.
///
/// ```
/// # use cresset_sdk::prelude::*;
/// # macro_rules! resource_type { ($type:ident, $name:literal) => {
/// #     #[derive(Properties)]
/// #     struct $type {}
/// #     #[resource(bundled)]
/// #     impl Resource for $type {
/// #         const NAME: &str = $name;
/// #         fn create(&self) -> Result<Outcome> { Ok(Outcome::new()) }
/// #         fn delete(&self) -> Result<()> { Ok(()) }
/// #     }
/// # } }
/// # resource_type!(Zone, "Acme::DNS::Zone");
/// # resource_type!(Record, "Acme::DNS::Record");
/// cresset_sdk::bundle!(Zone, Record);
/// ```
#[macro_export]
macro_rules! bundle {
    ($($resource:ty),+ $(,)?) => {
        // Naming a symbol or a section counts as unsafe. Only the SDK uses these two.
        #[allow(unsafe_code, dead_code)]
        const _: () = {
            const fn describe<T: $crate::Resource>(buffer: &mut [u8]) -> usize {
                // A package may hold many plugins, each as a binary.
                let plugin = match option_env!("CARGO_BIN_NAME") {
                    Some(binary) => binary,
                    None => env!("CARGO_PKG_NAME"),
                };
                let version = env!("CARGO_PKG_VERSION");
                $crate::__private::describe::<T>(plugin, version, buffer)
            }

            $(const _: () = {
                const LENGTH: usize = describe::<$resource>(&mut []);

                #[cfg_attr(target_family = "wasm", unsafe(link_section = "cresset-types"))]
                static DESCRIPTION: [u8; LENGTH] = {
                    let mut text = [0; LENGTH];
                    describe::<$resource>(&mut text);
                    text
                };
            };)+

            #[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
            fn cresset_handlers() -> &'static [$crate::__private::Handlers] {
                const { &[$($crate::__private::Handlers::of::<$resource>()),+] }
            }
        };
    };
}
