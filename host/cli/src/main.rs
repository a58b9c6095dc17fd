//! A cloud orchestration engine for Heat templates, with sandboxed resource types.

fn main() {}
