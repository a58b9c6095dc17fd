//! Doc comments, and the options of `#[property(..)]` and `#[attribute(..)]`.

use heck::{ToKebabCase, ToLowerCamelCase, ToPascalCase, ToShoutySnakeCase, ToSnakeCase};
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::{Attribute, Data, DeriveInput, Error, Expr, Field, Ident, Lit, LitStr, Result, Token};

use crate::json::{self, Json};
use crate::mapping::Mapping;

/// The options that each place takes.
pub mod allowed {
    const RULES: &str = "range length modulo one_of pattern custom message";
    const COMMON: &str = "rename type sensitive deprecated hidden unsupported";

    const MAPPING: &str =
        "field refers parent each unset generated owner extra local unwatched fixed needs";

    pub const PROPERTIES: &[&str] = &["rename_all update_allowed immutable"];
    pub const PROPERTY: &[&str] = &[
        COMMON,
        RULES,
        "default required update_allowed immutable unimplemented items flatten",
        MAPPING,
    ];
    pub const ITEMS: &[&str] = &[RULES, "type default"];
    pub const NAMES: &[&str] = &["rename_all"];
    pub const VARIANT: &[&str] = &["rename"];
    pub const ATTRIBUTE: &[&str] = &[COMMON, "live refreshed from"];
}

const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "list", "map", "any"];

/// What was said about one item.
#[derive(Default)]
pub struct Options {
    pub description: String,
    pub default: Option<String>,
    pub from: Option<String>,
    pub flags: Vec<String>,
    pub flatten: bool,
    pub mapping: Mapping,
    required: bool,
    rename: Option<String>,
    rename_all: Option<LitStr>,
    value_type: Option<String>,
    support: Option<String>,
    /// The members of each constraint's JSON object.
    constraints: Vec<String>,
    items: Option<Box<Options>>,
}

impl Options {
    /// Reads the doc comment and each `#[tag(..)]`.
    pub fn read(attributes: &[Attribute], tag: &str, allowed: &[&str]) -> Result<Self> {
        let mut options = Self { description: description(attributes), ..Self::default() };
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident(tag)) {
            attribute.parse_nested_meta(|meta| options.set(&meta, allowed))?;
        }
        Ok(options)
    }

    fn set(&mut self, meta: &ParseNestedMeta, allowed: &[&str]) -> Result<()> {
        let key = meta.path.require_ident()?.to_string();
        let allowed: Vec<_> = allowed.iter().flat_map(|group| group.split(' ')).collect();
        if !allowed.contains(&key.as_str()) {
            return Err(meta.error(format!("expected one of: {}", allowed.join(", "))));
        }
        match key.as_str() {
            "rename" => self.rename = Some(text(meta)?),
            "rename_all" => self.rename_all = Some(meta.value()?.parse()?),
            "from" => self.from = Some(text(meta)?),
            "default" => self.default = Some(value(meta)?),
            "required" => self.required = true,
            "flatten" => self.flatten = true,
            "type" => self.value_type = Some(value_type(meta)?),
            "deprecated" | "hidden" | "unsupported" => self.support = Some(support(&key, meta)?),
            "range" | "length" => self.constrain(&key, &bounds(meta, ["min", "max"])?),
            "modulo" => self.constrain(&key, &bounds(meta, ["step", "offset"])?),
            "one_of" => self.constrain("allowed_values", &value(meta)?),
            "pattern" => self.constrain("allowed_pattern", &json::string(&text(meta)?)),
            "custom" => self.constrain("custom_constraint", &json::string(&text(meta)?)),
            "message" => {
                let last = self.constraints.last_mut();
                let last = last.ok_or_else(|| meta.error("put `message` after a constraint"))?;
                *last += &format!(r#","description":{}"#, json::string(&text(meta)?));
            }
            "items" => {
                let items = self.items.get_or_insert_default();
                meta.parse_nested_meta(|meta| items.set(&meta, allowed::ITEMS))?;
            }
            _ if self.mapping.set(&key, meta)? => {}
            _ => self.flags.push(key),
        }
        Ok(())
    }

    fn constrain(&mut self, rule: &str, argument: &str) {
        self.constraints.push(format!(r#""{rule}":{argument}"#));
    }

    /// Whether an option without a value was given.
    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given == flag)
    }

    /// The name that templates use for a field or a variant of `container`.
    pub fn name(&self, ident: &Ident, container: &Self) -> Result<String> {
        let name = ident.unraw().to_string();
        let Some(case) = container.rename_all.as_ref().filter(|_| self.rename.is_none()) else {
            let is_variant = name.starts_with(char::is_uppercase);
            let plain = if is_variant { name.to_snake_case() } else { name };
            return Ok(self.rename.clone().unwrap_or(plain));
        };
        Ok(match case.value().as_str() {
            "lowercase" => name.to_lowercase(),
            "UPPERCASE" => name.to_uppercase(),
            "PascalCase" => name.to_pascal_case(),
            "camelCase" => name.to_lower_camel_case(),
            "kebab-case" => name.to_kebab_case(),
            "SCREAMING_SNAKE_CASE" => name.to_shouty_snake_case(),
            _ => {
                let cases = "lowercase, UPPERCASE, PascalCase, camelCase, kebab-case";
                let message = format!("expected {cases} or SCREAMING_SNAKE_CASE");
                return Err(Error::new(case.span(), message));
            }
        })
    }

    /// An expression of the SDK's `Details`.
    pub fn details(&self) -> TokenStream {
        let mut members = String::new();
        let mut add = |key: &str, value: &str| members += &format!(r#","{key}":{value}"#);
        if !self.description.is_empty() {
            add("description", &json::string(&self.description));
        }
        self.default.iter().for_each(|default| add("default", default));
        self.support.iter().for_each(|support| add("support", support));
        self.flags.iter().for_each(|flag| add(flag, "true"));

        let value_type = optional(self.value_type.as_ref().map(|name| quote!(#name)));
        let items = self.items.as_ref().map(|items| items.details());
        let items = optional(items.map(|items| quote!(&#items)));
        let (constraints, required) = (&self.constraints, self.required);
        let (has_default, refers) = (self.default.is_some(), self.mapping.refers());
        quote!(::cresset_sdk::__private::Details {
            members: #members,
            value_type: #value_type,
            required: #required,
            has_default: #has_default,
            constraints: &[#(#constraints),*],
            refers: #refers,
            items: #items,
        })
    }
}

/// An expression of an `Option`.
pub fn optional(value: Option<TokenStream>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}

/// The fields of a struct that has named ones, or none.
pub fn named_fields(input: &DeriveInput) -> Result<Vec<(&Ident, &Field)>> {
    let refusal = || Error::new(input.ident.span(), "expected a struct with named fields");
    let Data::Struct(data) = &input.data else { return Err(refusal()) };
    data.fields.iter().map(|field| Ok((field.ident.as_ref().ok_or_else(refusal)?, field))).collect()
}

/// A doc comment, with the lines of each paragraph joined.
fn description(attributes: &[Attribute]) -> String {
    let mut lines = String::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("doc")) {
        if let Ok(pair) = attribute.meta.require_name_value()
            && let Expr::Lit(literal) = &pair.value
            && let Lit::Str(line) = &literal.lit
        {
            lines = lines + line.value().trim() + "\n";
        }
    }
    let paragraphs = lines.trim().split("\n\n").map(|paragraph| paragraph.replace('\n', " "));
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

fn text(meta: &ParseNestedMeta) -> Result<String> {
    Ok(meta.value()?.parse::<LitStr>()?.value())
}

fn value(meta: &ParseNestedMeta) -> Result<String> {
    Ok(meta.value()?.parse::<Json>()?.0)
}

fn value_type(meta: &ParseNestedMeta) -> Result<String> {
    Some(text(meta)?)
        .filter(|name| TYPES.contains(&name.as_str()))
        .ok_or_else(|| meta.error(format!("expected one of: {}", TYPES.join(", "))))
}

fn support(status: &str, meta: &ParseNestedMeta) -> Result<String> {
    let message =
        if meta.input.peek(Token![=]) { json::string(&text(meta)?) } else { "null".to_owned() };
    Ok(format!(r#"{{"status":"{}","message":{message}}}"#, status.to_uppercase()))
}

fn bounds(meta: &ParseNestedMeta, keys: [&str; 2]) -> Result<String> {
    let mut members = Vec::new();
    meta.parse_nested_meta(|bound| {
        let key = keys.iter().find(|key| bound.path.is_ident(key));
        let key = key.ok_or_else(|| bound.error(format!("expected {}", keys.join(" or "))))?;
        members.push(format!(r#""{key}":{}"#, value(&bound)?));
        Ok(())
    })?;
    Ok(format!("{{{}}}", members.join(",")))
}
