//! The code that wit-bindgen makes from the contract.

// The canonical ABI passes raw pointers.
#![allow(unsafe_code, missing_docs)]
// Off WebAssembly nothing is exported, and calling an import panics.
#![cfg_attr(not(target_family = "wasm"), allow(dead_code))]

wit_bindgen::generate!({ path: "../wit", world: "plugin" });

pub use self::cresset::plugin as host;
