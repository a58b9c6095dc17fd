//! Building, reading and signing plugin files.
