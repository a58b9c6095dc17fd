//! The macros of `cresset-sdk`, which re-exports and documents them.

// Rustdoc would append their text to that of the re-exports.
#![allow(missing_docs)]

mod attributes;
mod declared;
mod json;
mod mapping;
mod options;
mod properties;
mod resource;

use proc_macro::TokenStream;
use syn::{Error, parse_macro_input};

#[proc_macro_attribute]
pub fn resource(arguments: TokenStream, item: TokenStream) -> TokenStream {
    resource::expand(arguments.into(), parse_macro_input!(item))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

#[proc_macro_derive(Properties, attributes(property))]
pub fn properties(item: TokenStream) -> TokenStream {
    properties::of_struct(&parse_macro_input!(item))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

#[proc_macro_derive(Choice, attributes(property))]
pub fn choice(item: TokenStream) -> TokenStream {
    properties::of_enum(&parse_macro_input!(item)).unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro_derive(Attributes, attributes(attribute))]
pub fn attributes(item: TokenStream) -> TokenStream {
    attributes::expand(&parse_macro_input!(item)).unwrap_or_else(Error::into_compile_error).into()
}
