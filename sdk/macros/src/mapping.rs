//! The options of `#[property(..)]` that tell the driver what a property is to a service.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::meta::ParseNestedMeta;
use syn::{LitStr, Path, Result};

use crate::json::Json;

#[derive(Default)]
pub struct Mapping {
    field: Option<String>,
    refers: Option<Path>,
    role: Option<&'static str>,
    each: String,
    unset: String,
    needs: String,
    fixed: String,
    is_unwatched: bool,
}

/// What the other options say of a property.
pub struct Traits {
    pub is_updated: bool,
    pub is_optional: bool,
    pub is_sensitive: bool,
}

impl Mapping {
    /// Says whether the option is one of these.
    pub fn set(&mut self, key: &str, meta: &ParseNestedMeta) -> Result<bool> {
        let text = || Ok::<_, syn::Error>(meta.value()?.parse::<LitStr>()?.value());
        let mut take = |role| match self.role.replace(role) {
            None => Ok(()),
            Some(_) => {
                Err(meta.error("give only one of parent, generated, owner, extra and local"))
            }
        };
        match key {
            "parent" => take("Parent")?,
            "generated" => take("Name")?,
            "owner" => take("Owner")?,
            "extra" => take("Extra")?,
            "local" => take("Local")?,
            "field" => self.field = Some(text()?),
            "refers" => self.refers = Some(meta.value()?.parse()?),
            "each" => self.each = text()?,
            "unset" => self.unset = meta.value()?.parse::<Json>()?.0,
            "needs" => self.needs = text()?,
            "fixed" => self.fixed = text()?,
            "unwatched" => self.is_unwatched = true,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// An expression of the kind that it refers to, if any.
    pub fn refers(&self) -> TokenStream {
        match &self.refers {
            Some(kind) => quote!(::core::option::Option::Some(&#kind)),
            None => quote!(::core::option::Option::None),
        }
    }

    /// An expression of the SDK's `Mapping`.
    pub fn expression(&self, name: &str, traits: &Traits) -> TokenStream {
        let Self { each, unset, needs, fixed, .. } = self;
        let Traits { is_updated, is_optional, is_sensitive } = traits;
        let (field, refers) = (self.field.as_deref().unwrap_or(name), self.refers());
        let role = format_ident!("{}", self.role.unwrap_or("Field"));
        let is_watched = !self.is_unwatched && !is_sensitive;
        quote!(::cresset_sdk::rest::Mapping::One(::cresset_sdk::rest::Mapped {
            name: #name,
            field: #field,
            role: ::cresset_sdk::rest::Role::#role,
            refers: #refers,
            each: #each,
            unset: #unset,
            needs: #needs,
            fixed: #fixed,
            is_updated: #is_updated,
            is_optional: #is_optional,
            is_watched: #is_watched,
        }))
    }
}
