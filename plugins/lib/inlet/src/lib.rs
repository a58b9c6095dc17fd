//! The ways by which a guest's signals reach a resource. Most go straight to its
//! inbox. Swift and Zaqar hold them until the resource fetches them.

use cresset_sdk::prelude::*;
use cresset_sdk::signals::{Access, Message, Sender};
use transport::{dropbox, zaqar};

/// How long to wait for the inbox before asking Swift or Zaqar again.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Ends the reading of a queue that a guest fills as fast as it is read.
const MOST_PAGES: usize = 100;

/// The private data that says that the resource has a Swift object.
const HAS_OBJECT: &str = "has_signal_object";

/// The rights that any of the ways may take.
pub const CAPABILITIES: Capability =
    Capability::all(&[Capability::SIGNALS, dropbox::CAPABILITIES, zaqar::CAPABILITIES]);

/// A value of the property `signal_transport`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inlet {
    /// A signed URL.
    Cfn,
    /// A temporary URL of a Swift object.
    TempUrl,
    /// Heat's API, after a log-in.
    Heat,
    /// Heat's API, with a token.
    Token,
    /// A Zaqar queue, after a log-in.
    Zaqar,
    /// None: nothing is waited for.
    None,
}

/// What a guest needs to send a signal.
pub enum Directions {
    /// The host's own URLs and credentials.
    Host(Box<Access>),
    /// A URL to PUT to.
    TempUrl(String),
    /// A log-in, and the name of a queue.
    Queue(Box<Access>, String),
    /// There is no way.
    None,
}

fn issue() -> Result<Box<Access>> {
    let access = signals::issue()?;
    for secret in [&access.signal_url, &access.wait_condition_url, &access.token, &access.password]
    {
        context::conceal(secret)?;
    }
    Ok(Box::new(access))
}

impl Inlet {
    /// The way that a `signal_transport` names. The schema has refused other names.
    pub fn named(name: &str) -> Self {
        match name {
            "TEMP_URL_SIGNAL" => Self::TempUrl,
            "HEAT_SIGNAL" => Self::Heat,
            "TOKEN_SIGNAL" => Self::Token,
            "ZAQAR_SIGNAL" => Self::Zaqar,
            "NO_SIGNAL" => Self::None,
            _ => Self::Cfn,
        }
    }

    /// Whether its signals have to be fetched.
    pub fn is_polled(self) -> bool {
        matches!(self, Self::TempUrl | Self::Zaqar)
    }

    /// Whether a signal is safe from one that follows it closely.
    pub fn keeps_every_signal(self) -> Result<bool> {
        if self == Self::TempUrl { dropbox::keeps_versions() } else { Ok(true) }
    }

    /// Makes whatever the way needs, unless it exists.
    pub fn open(self) -> Result<Directions> {
        Ok(match self {
            Self::Cfn | Self::Heat | Self::Token => Directions::Host(issue()?),
            Self::TempUrl => {
                context::set_data(HAS_OBJECT, true)?;
                let url = dropbox::open()?;
                context::conceal(&url)?;
                Directions::TempUrl(url)
            }
            Self::Zaqar => Directions::Queue(issue()?, zaqar::Queue::open()?.name().to_owned()),
            Self::None => Directions::None,
        })
    }

    /// The signals that have arrived, after waiting for one until the deadline. A
    /// polled way gives up sooner, so none means only that it is time to ask again.
    pub fn receive(self, deadline: Option<u64>) -> Result<Vec<Message>> {
        let fetched = self.fetch()?;
        if !fetched.is_empty() {
            return Ok(fetched.into_iter().map(|body| Message::new(Sender::Guest, body)).collect());
        }
        let next_poll = self.is_polled().then(|| context::after(POLL_INTERVAL));
        Ok(signals::receive(deadline.into_iter().chain(next_poll).min())?.into_iter().collect())
    }

    /// Takes all that Swift or Zaqar holds, without waiting.
    pub fn unread(self) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for _ in 0..MOST_PAGES {
            let page = self.fetch()?;
            if page.is_empty() {
                break;
            }
            all.extend(page);
        }
        Ok(all)
    }

    fn fetch(self) -> Result<Vec<Value>> {
        match (self, zaqar::Queue::existing()) {
            (Self::Zaqar, Some(queue)) => queue.take(),
            (Self::TempUrl, _) => dropbox::take(),
            _ => Ok(Vec::new()),
        }
    }
}

/// Deletes whatever [`Inlet::open`] made.
pub fn close() -> Result<()> {
    if context::data::<Option<bool>>(HAS_OBJECT)?.is_some() {
        dropbox::close()?;
    }
    zaqar::Queue::existing().map_or(Ok(()), zaqar::Queue::delete)
}
