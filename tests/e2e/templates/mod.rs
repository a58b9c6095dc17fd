//! The template language, as a user of the binary meets it.

mod conformance;
mod diagnostics;
mod examples;
mod files;
mod graphs;
mod limits;
mod patterns;
mod reference;
mod schemas;
mod unknowns;
