//! `#[derive(Properties)]` and `#[derive(Choice)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result, Type};

use crate::mapping::Traits;
use crate::options::{Options, allowed, named_fields};

pub fn of_struct(input: &DeriveInput) -> Result<TokenStream> {
    let sdk = quote!(::cresset_sdk::__private);
    let container = Options::read(&input.attrs, "property", allowed::PROPERTIES)?;
    let (mut schemas, mut reads, mut writes) = (Vec::new(), Vec::new(), Vec::new());
    let (mut in_place, mut refused, mut flattened) = (Vec::new(), Vec::new(), Vec::new());
    let (mut blanks, mut mappings) = (Vec::new(), Vec::new());
    for (ident, field) in named_fields(input)? {
        let mut options = Options::read(&field.attrs, "property", allowed::PROPERTY)?;
        let field_type = &field.ty;
        let schema = quote!(&<#field_type as ::cresset_sdk::Property>::SCHEMA);
        let blank = quote!(<#field_type as ::cresset_sdk::Property>::blank());
        if options.flatten {
            blanks.push(quote!(#sdk::merge(&mut object, #blank);));
            schemas.push(quote!(#sdk::Field::Flattened(#schema)));
            reads.push(quote!(#ident: ::cresset_sdk::Property::from_value(value)?));
            writes.push(quote!(#sdk::merge(&mut object, self.#ident.to_value());));
            let inner = quote!(<#field_type as ::cresset_sdk::Property>::MAPPINGS);
            mappings.push(quote!(::cresset_sdk::rest::Mapping::Flattened(#inner)));
            flattened.push(field_type);
            continue;
        }
        if !options.has("immutable") && !options.has("update_allowed") {
            options.flags.extend_from_slice(&container.flags);
        }
        let (name, details) = (options.name(ident, &container)?, options.details());
        if options.has("immutable") {
            refused.push(name.clone());
        } else if options.has("update_allowed") {
            in_place.push(name.clone());
        }
        let traits = Traits {
            is_updated: in_place.contains(&name),
            is_optional: is_option(field_type),
            is_sensitive: options.has("sensitive"),
        };
        mappings.push(options.mapping.expression(&name, &traits));
        let default = options.default.as_deref().unwrap_or_default();
        if default.is_empty() && !is_option(field_type) {
            blanks.push(quote!(#sdk::write_field(&mut object, #name, #blank);));
        }
        schemas.push(quote!(#sdk::Field::Named(#name, #schema, #details)));
        reads.push(quote!(#ident: #sdk::read_field(value, #name, #default)?));
        writes.push(quote!(#sdk::write_field(&mut object, #name, self.#ident.to_value());));
    }

    let (ident, description) = (&input.ident, &container.description);
    Ok(quote! {
        #[automatically_derived]
        impl ::cresset_sdk::Property for #ident {
            const SCHEMA: #sdk::Schema = #sdk::Schema::Record(#description, &[#(#schemas),*]);
            const MAPPINGS: &'static [::cresset_sdk::rest::Mapping] = &[#(#mappings),*];

            fn from_value(value: &::cresset_sdk::Value) -> ::cresset_sdk::Result<Self> {
                #sdk::expect_map(value)?;
                ::core::result::Result::Ok(Self { #(#reads),* })
            }

            fn change_of(name: &str) -> ::core::option::Option<::cresset_sdk::Change> {
                #sdk::change_of(name, &[#(#in_place),*], &[#(#refused),*])
                    #(.or_else(|| <#flattened as ::cresset_sdk::Property>::change_of(name)))*
            }

            #[allow(unused_mut)]
            fn blank() -> ::cresset_sdk::Value {
                let mut object = ::cresset_sdk::Object::new();
                #(#blanks)*
                ::cresset_sdk::Value::Object(object)
            }

            #[allow(unused_mut)]
            fn to_value(&self) -> ::cresset_sdk::Value {
                let mut object = ::cresset_sdk::Object::new();
                #(#writes)*
                ::cresset_sdk::Value::Object(object)
            }
        }
    })
}

fn is_option(field_type: &Type) -> bool {
    matches!(field_type, Type::Path(it) if it.path.segments.iter().any(|it| it.ident == "Option"))
}

pub fn of_enum(input: &DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    let Data::Enum(data) = &input.data else {
        return Err(Error::new(ident.span(), "expected an enum"));
    };
    let container = Options::read(&input.attrs, "property", allowed::NAMES)?;
    let (mut variants, mut names) = (Vec::new(), Vec::new());
    for variant in &data.variants {
        if !variant.fields.is_empty() {
            return Err(Error::new_spanned(&variant.fields, "a choice cannot have fields"));
        }
        let options = Options::read(&variant.attrs, "property", allowed::VARIANT)?;
        names.push(options.name(&variant.ident, &container)?);
        variants.push(&variant.ident);
    }

    let sdk = quote!(::cresset_sdk::__private);
    Ok(quote! {
        impl #ident {
            /// The text that stands for it in a template.
            pub const fn as_str(&self) -> &'static str {
                match self { #(Self::#variants => #names),* }
            }
        }

        #[automatically_derived]
        impl ::cresset_sdk::Property for #ident {
            const SCHEMA: #sdk::Schema = #sdk::Schema::Choice(&[#(#names),*]);

            fn from_value(value: &::cresset_sdk::Value) -> ::cresset_sdk::Result<Self> {
                match value.as_str() {
                    #(::core::option::Option::Some(#names) => {
                        ::core::result::Result::Ok(Self::#variants)
                    })*
                    _ => ::core::result::Result::Err(#sdk::not_a_choice(&[#(#names),*])),
                }
            }

            fn to_value(&self) -> ::cresset_sdk::Value {
                self.as_str().into()
            }

            fn blank() -> ::cresset_sdk::Value {
                [#(#names),*].first().copied().into()
            }
        }
    })
}
