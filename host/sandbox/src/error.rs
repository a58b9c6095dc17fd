//! What can go wrong with a plugin outside its own run.

/// Why a plugin could not be installed, found or started.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The file, its manifest or a policy is no good.
    #[error("{0}")]
    Invalid(String),
    /// The signature or the policy does not permit it.
    #[error("{0}")]
    Forbidden(String),
    /// It clashes with what is installed or in use.
    #[error("{0}")]
    Conflict(String),
    /// There is no such plugin, type or key.
    #[error("{0}")]
    NotFound(String),
    /// The plugin, given by name and version, was revoked.
    #[error("the plugin {0} has been revoked")]
    Revoked(String),
    /// The host itself failed.
    #[error("{0}")]
    Host(String),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] cresset_store::Error),
}

impl Error {
    /// Whether the cause is a revocation.
    pub fn is_revoked(&self) -> bool {
        matches!(self, Self::Revoked(_))
    }

    pub(crate) fn host(doing: &str, cause: impl std::fmt::Display) -> Self {
        Self::Host(format!("could not {doing}: {cause:#}"))
    }
}

impl From<cresset_pack::file::Error> for Error {
    fn from(error: cresset_pack::file::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

/// A plugin's text made fit for a message: short, and with no control characters.
pub(crate) fn excerpt(text: &str) -> String {
    const CHARACTERS: usize = 400;
    let mut short = String::new();
    for (count, character) in text.chars().enumerate() {
        match character {
            _ if count == CHARACTERS => return short + "...",
            '\n' | '\t' => short.push(' '),
            _ if is_invisible(character) => short.extend(character.escape_default()),
            _ => short.push(character),
        }
    }
    short
}

/// Characters that steer a terminal, or reorder the text around them.
pub(crate) fn is_invisible(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
