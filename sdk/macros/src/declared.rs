//! `#[resource]` on an impl of `Rest`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{ImplItem, ItemImpl, parse_quote};

/// The items that belong to `Rest`. Any other belongs to `Resource`.
const OWN: [&str; 8] = [
    "KIND",
    "EXTRA_FIELDS",
    "validate",
    "creating",
    "created",
    "planning",
    "updating",
    "observing",
];

fn name_of(item: &ImplItem) -> String {
    match item {
        ImplItem::Const(constant) => constant.ident.to_string(),
        ImplItem::Fn(method) => method.sig.ident.to_string(),
        ImplItem::Type(associated) => associated.ident.to_string(),
        _ => String::new(),
    }
}

fn has_method(block: &ItemImpl, name: &str) -> bool {
    block.items.iter().any(|item| name_of(item) == name)
}

/// The driver's exports that only some kinds need, each with its condition.
pub fn conditional_exports(block: &ItemImpl) -> Vec<(&'static str, TokenStream)> {
    let kind = quote!(<Self as ::cresset_sdk::Rest>::KIND);
    let mappings = quote!(<Self as ::cresset_sdk::Property>::MAPPINGS);
    let mut all = vec![
        ("claims", quote!(::cresset_sdk::rest::has_claims(&#kind, #mappings))),
        ("prepare-replace", quote!(#kind.is_renamable())),
        ("undo-replace", quote!(#kind.is_renamable())),
    ];
    all.retain(|(export, _)| !has_method(block, &export.replace('-', "_")));
    all
}

/// Turns the block into the impl of `Resource`, and gives that of `Rest`.
pub fn split(block: &mut ItemImpl) -> ItemImpl {
    let mut declaration = block.clone();
    declaration.items.retain(|item| OWN.contains(&&*name_of(item)));
    declaration.items.push(parse_quote!(
        type Picked = <Self as ::cresset_sdk::Resource>::Attributes;
    ));

    let mut more = quote!(&[]);
    block.items.retain(|item| match item {
        ImplItem::Const(constant) if constant.ident == "CAPABILITIES" => {
            let expression = &constant.expr;
            more = quote!(#expression);
            false
        }
        other => !OWN.contains(&&*name_of(other)),
    });
    let driver: ItemImpl = parse_quote! {
        impl ::cresset_sdk::Resource for Driver {
            const OBJECT: &'static str = <Self as ::cresset_sdk::Rest>::KIND.name();
            const EXTENSION: &'static str = <Self as ::cresset_sdk::Rest>::KIND.extension_alias();
            const CAPABILITIES: &'static [::cresset_sdk::Capability] = &[
                ::cresset_sdk::Capability::declared(
                    <Self as ::cresset_sdk::Rest>::KIND,
                    <Self as ::cresset_sdk::Property>::MAPPINGS,
                ),
                ::cresset_sdk::Capability::all(#more),
            ];

            fn validate(draft: &mut ::cresset_sdk::Draft) -> ::cresset_sdk::Result<()> {
                ::cresset_sdk::rest::validate::<Self>(draft)
            }

            fn create(&self) -> ::cresset_sdk::Result<::cresset_sdk::Outcome> {
                ::cresset_sdk::rest::create(self)
            }

            fn plan(&self, plan: &::cresset_sdk::Plan) -> ::cresset_sdk::Result<::cresset_sdk::Verdict> {
                ::cresset_sdk::rest::plan(self, plan)
            }

            fn effects(&self, plan: &::cresset_sdk::Plan) -> ::cresset_sdk::Result<::cresset_sdk::Effects> {
                ::core::result::Result::Ok(::cresset_sdk::rest::effects::<Self>(plan))
            }

            fn claims(
                draft: &::cresset_sdk::Draft,
                held: bool,
            ) -> ::cresset_sdk::Result<::std::vec::Vec<::cresset_sdk::Claim>> {
                ::cresset_sdk::rest::claims::<Self>(draft, held)
            }

            fn update(&self, old: &Self) -> ::cresset_sdk::Result<::cresset_sdk::Outcome> {
                ::cresset_sdk::rest::update(self, old)
            }

            fn prepare_replace(&self) -> ::cresset_sdk::Result<()> {
                ::cresset_sdk::rest::prepare_replace(self)
            }

            fn undo_replace(&self) -> ::cresset_sdk::Result<()> {
                ::cresset_sdk::rest::undo_replace(self)
            }

            fn delete(&self) -> ::cresset_sdk::Result<()> {
                ::cresset_sdk::rest::delete::<Self>()
            }

            fn observe(&self) -> ::cresset_sdk::Result<::cresset_sdk::Observation> {
                ::cresset_sdk::rest::observe(self)
            }

            fn attribute(&self, name: &str) -> ::cresset_sdk::Result<::cresset_sdk::Value> {
                ::cresset_sdk::rest::attribute::<Self>(name)
            }

            fn import_existing(
                &self,
                existing: &::cresset_sdk::Existing,
            ) -> ::cresset_sdk::Result<::cresset_sdk::Outcome> {
                ::cresset_sdk::rest::import(self, existing)
            }
        }
    };
    block.trait_ = driver.trait_;
    for item in driver.items {
        if !has_method(block, &name_of(&item)) {
            block.items.push(item);
        }
    }
    declaration
}
