//! Heat and CloudFormation templates: from text, to a template, to values.
//!
//! [`Template::parse`] reads a file. [`Blueprint::compile`] binds it to an
//! [`Environment`] and a [`Catalog`] of types, and checks its structure. The blueprint
//! then computes properties and outputs against a [`Scope`], which holds what is known
//! of the live resources. On the client's side, [`Bundle::gather`] collects the files.
//!
//! The crate does no I/O of its own. Where Heat's behaviour is an accident of Python
//! that templates can observe, it is kept.

mod blueprint;
mod constraint;
mod diagnostic;
mod environment;
mod eval;
mod function;
mod gather;
mod limits;
mod meter;
mod parameter;
mod property;
mod python;
pub mod reference;
mod syntax;
mod template;
mod value;
mod version;
mod yaql;

pub use blueprint::{
    Blueprint, DeletionPolicy, Facade, Inputs, OutputDef, Pseudo, Resolved, ResourceDef,
};
pub use constraint::{CloudCheck, describe_bounds, own_constraints, unknown_constraint};
pub use diagnostic::{Diagnostic, Diagnostics, ErrorKind, Excerpt, InHeat, Location, Severity};
pub use environment::{
    Catalog, DEFAULT_ALIASES, Environment, Hook, Implementation, PLACEHOLDER_TYPE, RETIRED_TYPES,
    Restricted,
};
pub use eval::{Lookup, NothingKnown, Scope};
pub use function::FunctionInfo;
pub use gather::{Address, Bundle, ROOT_NAME, Reader, is_remote, remote_templates};
pub use limits::Limits;
pub use meter::Meter;
pub use parameter::{CONSTRAINT_KINDS, Parameter};
pub use property::apply_defaults;
pub use syntax::{Entry, Kind, Node, Span, decode, parse_tree, parse_value};
pub use template::{Library, Template, names_template};
pub use value::{MASK, depth, map_weight, select_path, weight};
pub use version::{Version, Words};
