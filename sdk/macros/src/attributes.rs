//! `#[derive(Attributes)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Result};

use crate::options::{Options, allowed, named_fields};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let sdk = quote!(::cresset_sdk::__private);
    let container = Options::read(&input.attrs, "attribute", allowed::NAMES)?;
    let (mut schemas, mut sources, mut values, mut idents) = (vec![], vec![], vec![], vec![]);
    for (ident, field) in named_fields(input)? {
        let options = Options::read(&field.attrs, "attribute", allowed::ATTRIBUTE)?;
        let (name, details) = (options.name(ident, &container)?, options.details());
        let (field_type, from) = (&field.ty, options.from.as_ref().unwrap_or(&name));
        let live = options.has("live");
        let schema = quote!(&<#field_type as ::cresset_sdk::Property>::SCHEMA);
        schemas.push(quote!(#sdk::Field::Named(#name, #schema, #details)));
        sources.push(quote!(#sdk::Origin { name: #name, from: #from, live: #live }));
        values.push(quote!(::cresset_sdk::Property::to_value(&self.#ident)));
        idents.push(ident);
    }

    let ident = &input.ident;
    Ok(quote! {
        #[automatically_derived]
        impl ::cresset_sdk::Attributes for #ident {
            const FIELDS: &'static [#sdk::Field] = &[#(#schemas),*];
            const ORIGINS: &'static [#sdk::Origin] = &[#(#sources),*];

            fn values(&self) -> ::std::vec::Vec<::cresset_sdk::Value> {
                ::std::vec![#(#values),*]
            }
        }

        // A struct that only declares attributes is not dead code.
        const _: () = {
            #[allow(dead_code)]
            fn declared() -> #ident {
                #ident { #(#idents: #sdk::never()),* }
            }
        };
    })
}
