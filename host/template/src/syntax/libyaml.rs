//! A safe face on libyaml's event parser.
//!
//! Heat reads templates with libyaml, which accepts indentation that YAML 1.2
//! parsers refuse, and real templates rely on that. This is its Rust translation.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use unsafe_libyaml_norway as unsafe_yaml;

use super::Span;

/// What may be written before a node.
pub(super) struct Marks {
    pub anchor: Option<String>,
    pub tag: Option<String>,
}

pub(super) enum Event {
    DocumentStart,
    Alias(String),
    /// `implicit` says that the text, not a tag or quotes, decides its type.
    Scalar {
        marks: Marks,
        text: String,
        implicit: bool,
    },
    ListStart(Marks),
    MapStart(Marks),
    CollectionEnd,
    StreamEnd,
    Other,
}

pub(super) struct SyntaxError {
    pub offset: usize,
    pub problem: String,
    /// What was being read, and where that began.
    pub context: Option<(String, usize)>,
}

pub(super) struct Parser<'a> {
    /// The parser points to itself, so it stays at one address and is never borrowed mutably.
    raw: NonNull<unsafe_yaml::yaml_parser_t>,
    input: PhantomData<&'a str>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        let raw = NonNull::from(Box::leak(Box::<unsafe_yaml::yaml_parser_t>::new_uninit())).cast();
        // SAFETY: `raw` is a fresh allocation, which the first call fills; it aborts
        // rather than fails. The text outlives the parser.
        unsafe {
            let _ = unsafe_yaml::yaml_parser_initialize(raw.as_ptr());
            unsafe_yaml::yaml_parser_set_encoding(raw.as_ptr(), unsafe_yaml::YAML_UTF8_ENCODING);
            unsafe_yaml::yaml_parser_set_input_string(
                raw.as_ptr(),
                text.as_ptr(),
                text.len() as u64,
            );
        }
        Self { raw, input: PhantomData }
    }

    pub fn next_event(&mut self) -> Result<(Event, Span), SyntaxError> {
        let mut slot = MaybeUninit::<unsafe_yaml::yaml_event_t>::uninit();
        // SAFETY: the parser is initialised. On success it has filled the event, whose
        // strings are copied before it is deleted.
        unsafe {
            if !unsafe_yaml::yaml_parser_parse(self.raw.as_ptr(), slot.as_mut_ptr()).ok {
                return Err(self.error());
            }
            let raw = slot.assume_init_ref();
            let span = Span::new(raw.start_mark.index as usize, raw.end_mark.index as usize);
            let event = copy_event(raw);
            unsafe_yaml::yaml_event_delete(slot.as_mut_ptr());
            Ok((event, span))
        }
    }

    fn error(&self) -> SyntaxError {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        let (parser, problem, context) = unsafe {
            let parser = self.raw.as_ref();
            (parser, copy_string(parser.problem.cast()), copy_string(parser.context.cast()))
        };
        let in_reader = parser.error == unsafe_yaml::YAML_READER_ERROR;
        let offset = if in_reader { parser.problem_offset } else { parser.problem_mark.index };
        SyntaxError {
            offset: offset as usize,
            problem: problem.unwrap_or_default(),
            context: context.map(|context| (context, parser.context_mark.index as usize)),
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` boxed and initialised the parser, and nothing uses it after this.
        unsafe {
            unsafe_yaml::yaml_parser_delete(self.raw.as_ptr());
            drop(Box::from_raw(
                self.raw.cast::<MaybeUninit<unsafe_yaml::yaml_parser_t>>().as_ptr(),
            ));
        }
    }
}

/// # Safety
/// The event must come from the parser, and not have been deleted.
unsafe fn copy_event(event: &unsafe_yaml::yaml_event_t) -> Event {
    // SAFETY: the event's type says which member of the union is set. Anchors and tags
    // are null or C strings, and a scalar's value has `length` bytes.
    unsafe {
        let marks = |anchor: *mut u8, tag: *mut u8| Marks {
            anchor: copy_string(anchor),
            tag: copy_string(tag),
        };
        match event.type_ {
            unsafe_yaml::YAML_DOCUMENT_START_EVENT => Event::DocumentStart,
            unsafe_yaml::YAML_ALIAS_EVENT => {
                Event::Alias(copy_string(event.data.alias.anchor).unwrap_or_default())
            }
            unsafe_yaml::YAML_SCALAR_EVENT => {
                let scalar = &event.data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                Event::Scalar {
                    marks: marks(scalar.anchor, scalar.tag),
                    text: String::from_utf8_lossy(bytes).into_owned(),
                    implicit: scalar.plain_implicit,
                }
            }
            unsafe_yaml::YAML_SEQUENCE_START_EVENT => {
                let start = &event.data.sequence_start;
                Event::ListStart(marks(start.anchor, start.tag))
            }
            unsafe_yaml::YAML_MAPPING_START_EVENT => {
                let start = &event.data.mapping_start;
                Event::MapStart(marks(start.anchor, start.tag))
            }
            unsafe_yaml::YAML_SEQUENCE_END_EVENT | unsafe_yaml::YAML_MAPPING_END_EVENT => {
                Event::CollectionEnd
            }
            unsafe_yaml::YAML_STREAM_END_EVENT | unsafe_yaml::YAML_NO_EVENT => Event::StreamEnd,
            _ => Event::Other,
        }
    }
}

/// # Safety
/// The pointer must be null, or point to a C string.
unsafe fn copy_string(text: *const u8) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast()) }.to_string_lossy().into_owned())
}
