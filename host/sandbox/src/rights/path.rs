//! Request paths in normal form, and the patterns that routes match them with.

use cresset_contract::{Capabilities, PARENT, Request};
use percent_encoding::percent_decode_str;

use super::Bindings;
use crate::limits::PATH_BYTES;

/// The catalog type whose paths end in an object's name.
pub const OBJECT_STORE: &str = "object-store";

/// The decoded segments of a path that every proxy and server reads the same
/// way. A trailing slash is an empty last segment. The error says what is wrong.
pub fn segments(path: &str) -> Result<Vec<String>, &'static str> {
    if path.len() > PATH_BYTES {
        return Err("it is too long");
    }
    let rest = path.strip_prefix('/').ok_or("it does not begin with a slash")?;
    if path.contains("//") {
        return Err("it has an empty segment");
    }
    rest.split('/').map(decode).collect()
}

/// The [`segments`] of a request's path. After an object store's container comes an object's
/// name, which can be any text. That is cut at each slash, as the store reads it.
pub fn of_request(request: &Request) -> Result<Vec<String>, &'static str> {
    let path = &request.path;
    let start = path.match_indices('/').nth(1).filter(|_| request.service == OBJECT_STORE);
    let Some((container, name)) = start.map(|(at, _)| (&path[..at], &path[at + 1..])) else {
        return segments(path);
    };
    if path.len() > PATH_BYTES {
        return Err("it is too long");
    } else if container == "/" {
        return Err("it has an empty segment");
    }
    let pieces: Vec<_> = name.split('/').map(unescape).collect::<Result<_, _>>()?;
    // A URL cannot carry one of these, and a name must not hide them to leave its container.
    if pieces.iter().any(|piece| piece == "." || piece == "..") || may_climb(&pieces.join("/")) {
        return Err("it has a dot segment");
    }
    let name = pieces.iter().flat_map(|piece| piece.split('/')).map(str::to_owned);
    Ok(segments(container)?.into_iter().chain(name).collect())
}

/// Whether a proxy that resolves dot segments could take an object's name for its container, or
/// for something outside it, however often it decodes and whichever slash it cuts at.
fn may_climb(name: &str) -> bool {
    let climbs = |segments: &mut dyn Iterator<Item = &str>| {
        let (mut depth, mut has_dots) = (0_usize, false);
        for segment in segments {
            match segment.split([';', '\0']).next().unwrap_or_default().trim() {
                "" => {}
                "." => has_dots = true,
                ".." if depth == 0 => return true,
                ".." => (depth, has_dots) = (depth - 1, true),
                _ => depth += 1,
            }
        }
        has_dots && depth == 0
    };
    let mut readings = std::iter::successors(Some(name.to_owned()), |text| {
        Some(percent_decode_str(text).decode_utf8_lossy().into_owned()).filter(|next| next != text)
    });
    readings.any(|text| climbs(&mut text.split('/')) || climbs(&mut text.split(['/', '\\'])))
}

fn unescape(raw: &str) -> Result<String, &'static str> {
    if !raw.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~%!$&'()*+,=:@".contains(&byte))
    {
        return Err("it has a character that must be percent-encoded");
    }
    if !raw.split('%').skip(1).all(begins_with_hex) {
        return Err("it has a broken percent-encoding");
    }
    Ok(percent_decode_str(raw).decode_utf8().map_err(|_| "it is not UTF-8")?.into_owned())
}

fn decode(raw: &str) -> Result<String, &'static str> {
    let text = unescape(raw)?;
    if text.contains(|c: char| c.is_control() || c == '/' || c == '\\') {
        return Err("it has an encoded slash or control character");
    }
    if text.split('%').skip(1).any(begins_with_hex) {
        return Err("it is percent-encoded twice");
    }
    // Some servers drop what follows a semicolon, and some drop spaces.
    if matches!(text.split(';').next().map(str::trim), Some("." | "..")) {
        return Err("it has a dot segment");
    }
    Ok(text)
}

fn begins_with_hex(text: &str) -> bool {
    text.as_bytes().get(..2).is_some_and(|pair| pair.iter().all(u8::is_ascii_hexdigit))
}

/// Whether a server may take a segment for this word. OpenStack's routers read
/// `ports.json` as `ports`.
pub fn reads_as(segment: &str, word: &str) -> bool {
    let stem = segment.split(['.', ';']).next().unwrap_or(segment);
    segment.eq_ignore_ascii_case(word) || stem.eq_ignore_ascii_case(word)
}

/// The path of a route in a manifest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pattern(pub Vec<Segment>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Segment {
    Literal(String),
    Any,
    /// One segment or more, at the end.
    Rest,
    /// An id that one of these vouches for.
    Bound(Vec<Binding>),
    /// A further part of the id before it.
    Part,
    /// Part of the id of a parent of the owned object that follows.
    Parent,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Binding {
    Own(String),
    Ref,
    Related(String),
    Marked,
}

impl Pattern {
    pub fn parse(text: &str, asked: &Capabilities) -> Result<Self, String> {
        let rest = text.strip_prefix('/').ok_or("it does not begin with a slash")?;
        if text.len() > PATH_BYTES || text.contains("//") {
            return Err("it is too long, or has an empty segment".into());
        }
        let mut segments = Vec::new();
        for segment in rest.split('/').map(Segment::parse) {
            let segment = segment?;
            let kinds = segment.bindings().iter().filter_map(|it| asked.objects.get(it.kind()?));
            let length = kinds.map(|kind| kind.id_length()).max().unwrap_or(1);
            segments.extend([segment].into_iter().chain(vec![Segment::Part; length - 1]));
        }
        if segments.iter().rev().skip(1).any(|segment| *segment == Segment::Rest) {
            return Err("`**` must be the last segment".into());
        }
        Ok(Self(segments))
    }

    /// Whether longer paths than itself can fit.
    pub fn is_open_ended(&self) -> bool {
        self.0.last() == Some(&Segment::Rest)
    }

    /// Whether the path has this shape, whoever its ids belong to.
    pub fn fits(&self, path: &[String]) -> bool {
        (self.0.len() == path.len() || (self.is_open_ended() && self.0.len() < path.len()))
            && self.0.iter().zip(path).all(|(segment, actual)| match segment {
                Segment::Literal(literal) => literal == actual,
                // An object's name can start with a slash.
                Segment::Rest => !actual.is_empty() || path.len() > self.0.len(),
                _ => !actual.is_empty(),
            })
    }

    /// The first id in a fitting path that nothing vouches for.
    pub fn stranger(&self, path: &[String], bindings: &dyn Bindings) -> Option<String> {
        let mut parents = String::new();
        for (at, (segment, first)) in self.0.iter().zip(path).enumerate() {
            match segment {
                Segment::Parent => parents += &format!("/{first}"),
                Segment::Bound(any) => {
                    let parts = self.0[at + 1..].iter().take_while(|it| **it == Segment::Part);
                    let id = path.get(at..=at + parts.count()).unwrap_or_default().join("/");
                    if !any.iter().any(|one| one.holds(&parents, &id, bindings)) {
                        return Some(id);
                    }
                }
                _ => {}
            }
        }
        None
    }

    pub fn bindings(&self) -> impl Iterator<Item = &Binding> {
        self.0.iter().flat_map(Segment::bindings)
    }
}

impl Segment {
    pub fn bindings(&self) -> &[Binding] {
        if let Self::Bound(any) = self { any } else { &[] }
    }

    fn parse(text: &str) -> Result<Self, String> {
        match text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(_) if text == PARENT => Ok(Self::Parent),
            Some(any) => {
                any.split('|').map(Binding::parse).collect::<Result<_, _>>().map(Self::Bound)
            }
            None if text == "*" => Ok(Self::Any),
            None if text == "**" => Ok(Self::Rest),
            None if text.contains('*') => Err("`*` must be a whole segment".into()),
            None => Ok(Self::Literal(decode(text)?)),
        }
    }
}

impl Binding {
    fn parse(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            Some(("own", kind)) => Ok(Self::Own(kind.to_owned())),
            Some(("related", kind)) => Ok(Self::Related(kind.to_owned())),
            None if text == "ref" => Ok(Self::Ref),
            None if text == "marked" => Ok(Self::Marked),
            _ => Err(format!("{text:?} is not one of own:KIND, ref, related:KIND and marked")),
        }
    }

    /// `parents` has each id after a slash.
    fn holds(&self, parents: &str, id: &str, bindings: &dyn Bindings) -> bool {
        match self {
            Self::Own(kind) => bindings.owns(&format!("{kind}{parents}"), id),
            Self::Ref => bindings.refers_to(id),
            Self::Related(kind) => bindings.is_related(kind, id),
            Self::Marked => bindings.is_marked(id),
        }
    }

    /// The kind of object that it speaks of.
    pub fn kind(&self) -> Option<&str> {
        match self {
            Self::Own(kind) | Self::Related(kind) => Some(kind),
            Self::Ref | Self::Marked => None,
        }
    }
}

/// The segments that lead to an object of a kind.
pub fn collection_of(path: &str) -> Result<Vec<Segment>, String> {
    let words = path.split('/').skip(1).filter(|word| !word.is_empty());
    let segment = |word| match Segment::parse(word)? {
        segment @ (Segment::Literal(_) | Segment::Parent) => Ok(segment),
        _ => Err(format!("only {PARENT} may vary in it")),
    };
    match path {
        "" | "/" => Ok(Vec::new()),
        _ if !path.starts_with('/') => Err("it does not begin with a slash".into()),
        _ if path.len() > PATH_BYTES || path.contains("//") => {
            Err("it is too long, or has an empty segment".into())
        }
        _ => words.map(segment).collect(),
    }
}
