//! JSON text from Rust tokens.

use std::fmt::Write as _;

use syn::parse::{Parse, ParseStream};
use syn::{Lit, LitStr, Result, Token, braced, bracketed, token};

/// A JSON value written as in `json!`, of literals only.
pub struct Json(pub String);

impl Parse for Json {
    fn parse(input: ParseStream) -> Result<Self> {
        let content;
        if input.peek(token::Bracket) {
            bracketed!(content in input);
            let items = content.parse_terminated(|item| Ok(Self::parse(item)?.0), Token![,])?;
            return Ok(Self(format!("[{}]", Vec::from_iter(items).join(","))));
        }
        if input.peek(token::Brace) {
            braced!(content in input);
            let members = content.parse_terminated(member, Token![,])?;
            return Ok(Self(format!("{{{}}}", Vec::from_iter(members).join(","))));
        }
        if input.fork().parse::<syn::Ident>().is_ok_and(|word| word == "null") {
            return Ok(Self(input.parse::<syn::Ident>()?.to_string()));
        }
        Ok(Self(match input.parse()? {
            Lit::Str(text) => string(&text.value()),
            Lit::Int(number) => number.base10_digits().to_owned(),
            Lit::Float(number) => format!("{:?}", number.base10_parse::<f64>()?),
            Lit::Bool(flag) => flag.value.to_string(),
            other => return Err(syn::Error::new(other.span(), "expected a JSON value")),
        }))
    }
}

fn member(input: ParseStream) -> Result<String> {
    let key: LitStr = input.parse()?;
    input.parse::<Token![:]>()?;
    Ok(format!("{}:{}", string(&key.value()), Json::parse(input)?.0))
}

/// The text as a JSON string.
pub fn string(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        if matches!(character, '"' | '\\' | ..' ') {
            let _ = write!(quoted, "\\u{:04x}", u32::from(character));
        } else {
            quoted.push(character);
        }
    }
    quoted + "\""
}
