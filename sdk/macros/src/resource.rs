//! `#[resource]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ImplItem, ItemImpl, Result, parse_quote};

use crate::declared;

pub fn expand(arguments: TokenStream, mut block: ItemImpl) -> Result<TokenStream> {
    let bundled = match arguments.to_string().as_str() {
        "" => false,
        "bundled" => true,
        _ => return Err(Error::new_spanned(arguments, "expected `bundled`, or nothing")),
    };
    let Some((_, implemented, _)) = &block.trait_ else {
        let expected = "expected `impl Resource for ...` or `impl Rest for ...`";
        return Err(Error::new_spanned(&block.self_ty, expected));
    };
    let is_declared = implemented.segments.last().is_some_and(|last| last.ident == "Rest");
    let conditional = if is_declared { declared::conditional_exports(&block) } else { Vec::new() };
    let declaration = is_declared.then(|| declared::split(&mut block));

    let (mut exports, mut types) = (Vec::new(), Vec::new());
    for item in &block.items {
        match item {
            ImplItem::Fn(method) => exports.extend(export_of(&method.sig.ident.to_string())),
            ImplItem::Type(associated) => types.push(associated.ident.to_string()),
            _ => {}
        }
    }
    exports.sort();
    exports.dedup();

    // Stable Rust has no defaults for associated types.
    for name in [quote!(Attributes), quote!(UpdatePolicy)] {
        if !types.contains(&name.to_string()) {
            block.items.push(parse_quote!(type #name = ();));
        }
    }
    let all = listed(&exports, &conditional);
    block.items.push(parse_quote!(const EXPORTS: &'static [&'static str] = #all;));

    let resource = &block.self_ty;
    let export = (!bundled).then(|| quote!(::cresset_sdk::bundle!(#resource);));
    Ok(quote!(#declaration #block #export))
}

/// The expression for a list of exports, of which some hold only under a condition.
fn listed(exports: &[String], conditional: &[(&str, TokenStream)]) -> TokenStream {
    let [(name, condition), rest @ ..] = conditional else { return quote!(&[#(#exports),*]) };
    let others = Vec::from_iter(exports.iter().filter(|export| export != name).cloned());
    let (with, without) = (listed(exports, rest), listed(&others, rest));
    quote!(if #condition { #with } else { #without })
}

/// The optional export that a method of the trait stands for.
fn export_of(method: &str) -> Option<String> {
    match method {
        "create" | "delete" => None,
        "attribute_at" => Some("attribute".to_owned()),
        _ => Some(method.replace('_', "-")),
    }
}
