//! A volume's attachment to a server. Nova makes it, and the volume's status tells
//! how far it has come.

use cresset_sdk::prelude::*;
use microversions::NOVA;

use crate::{RESERVED, SERVICE, VOLUME, idle, require_usable, settled};

/// The rights to attach and detach a volume that the properties name, for a server
/// that the resource owns, of a kind named `server`.
pub const TO_OWN_SERVER: Capability = Capability::all(&[
    VOLUME.allow("GET", "/{ref}"),
    Capability::route("compute", "POST", "/servers/{own:server}/os-volume_attachments"),
    Capability::route("compute", "GET DELETE", "/servers/{own:server}/os-volume_attachments/{ref}"),
]);

/// The first version of Nova's API that changes a shelved server's volumes.
const SHELVED: &str = "2.20";
/// The first version of Nova's API that shows whether a volume goes with its server.
const SHOWS_FATE: &str = "2.79";
/// The first version of Nova's API that takes a multi-attach volume.
pub const MULTIATTACH: &str = "2.60";
/// Nova answers 409 while the server is busy, as it is during a resize.
const PATIENCE: Duration = Duration::from_secs(120);
/// With [`cloud::pause`] between them, these looks take about two minutes.
const LOOKS: u32 = 42;

/// Keeps other actions from attaching or detaching a volume. A volume's own update takes it
/// off its servers for a moment, and must put back just the attachments that are still wanted.
pub fn lock(volume: &str) -> Result<cloud::Lock> {
    let what = format!("the attachments of volume {volume}");
    waiting::turn(SERVICE, &format!("{volume}/attachments"), &what)
}

/// One volume on one server. The pair is a natural key, so no marker is needed.
#[derive(Debug, Clone, PartialEq, Properties)]
pub struct Attachment {
    /// The server's id.
    pub server: String,
    /// The volume's id.
    pub volume: String,
    /// The device to ask for. Most hypervisors choose their own.
    pub device: Option<String>,
}

impl Attachment {
    /// An attachment, which need not exist.
    pub fn new(server: &str, volume: &str, device: Option<&str>) -> Self {
        let device = device.filter(|device| !device.is_empty()).map(str::to_owned);
        Self { server: server.to_owned(), volume: volume.to_owned(), device }
    }

    /// Those that a volume's body lists.
    pub fn all_of(volume: &Value) -> Vec<Self> {
        let to_servers =
            volume.items("attachments").iter().filter(|it| it["server_id"].is_string());
        to_servers
            .map(|it| Self::new(it.text("server_id"), volume.text("id"), it["device"].as_str()))
            .collect()
    }

    /// A request to Nova about it.
    pub fn request(&self, method: Method) -> Request {
        let path = path!("/servers/{}/os-volume_attachments/{}", self.server, self.volume);
        Request::new("compute", method, path)
    }

    /// Whether Nova has it.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.request(Method::Get).fetch()?.is_some())
    }

    fn is_listed_in(&self, volume: &Value) -> bool {
        Self::all_of(volume).iter().any(|listed| listed.server == self.server)
    }

    /// Attaches the volume unless it is attached, and waits until it is in use.
    pub fn ensure(&self) -> Result<()> {
        let is_reserved = |body: Value| body["status"] == RESERVED;
        if !self.exists()? {
            self.begin()?;
        } else if settled(&VOLUME.at(&self.volume))?.is_some_and(is_reserved) {
            // A shelved server has its volumes in this way.
            return Ok(());
        }
        self.finish()
    }

    /// Asks Nova to attach the volume.
    pub fn begin(&self) -> Result<()> {
        let handle = VOLUME.at(&self.volume);
        let volume = require_usable(&handle, settled(&handle)?)?;
        // Otherwise a lost answer would make somebody else's attachment look like this one.
        if self.is_listed_in(&volume) {
            let Self { server, volume, .. } = self;
            return Err(Error::failed(format!(
                "volume {volume} is attached to server {server} already"
            )));
        }
        let is_shared = volume["multiattach"] == true;
        if is_shared {
            NOVA.require(MULTIATTACH, "a multi-attach volume")?;
        }
        let fields = json!({"volumeId": self.volume, "device": self.device}).without_nulls();
        let path = path!("/servers/{}/os-volume_attachments", self.server);
        let request = Request::new("compute", Method::Post, path)
            .microversion(if is_shared { MULTIATTACH } else { SHELVED })
            .json(&json!({"volumeAttachment": fields}));
        let mut was_in_doubt = false;
        waiting::outlast(PATIENCE, || {
            let sent = request.ensure(|| {
                was_in_doubt = true;
                self.exists()
            });
            match sent {
                // A request from before the conflict may have landed since.
                Err(error) if was_in_doubt && error.status().is_some() && self.exists()? => Ok(()),
                sent => sent,
            }
        })
    }

    /// Waits for the end of what [`begin`](Self::begin) started.
    pub fn finish(&self) -> Result<()> {
        let volume = VOLUME.at(&self.volume);
        for look in 0..LOOKS {
            let body = settled(&volume)?;
            let is_reserved = body.as_ref().is_some_and(|body| body["status"] == RESERVED);
            if !is_reserved && self.is_listed_in(&require_usable(&volume, body)?) {
                return Ok(());
            }
            // When attaching fails, Nova just forgets the attachment.
            if !self.exists()? {
                break;
            }
            context::progress(&format!("waiting for server {} to take {volume}", self.server));
            cloud::pause(look)?;
        }
        Err(Error::failed(format!("Nova could not attach {volume} to server {}", self.server)))
    }

    /// Detaches the volume, and waits until both Nova and Cinder have let go. It
    /// is no error if the volume, the server or the attachment is gone.
    pub fn detach(&self) -> Result<()> {
        self.detach_unless(&|| Ok(false))
    }

    /// Like [`detach`](Self::detach). If the server's state stands in the way, `is_needless`
    /// says whether the volume can be left where it is.
    pub fn detach_unless(&self, is_needless: &dyn Fn() -> Result<bool>) -> Result<()> {
        let volume = VOLUME.at(&self.volume);
        let mut refusal = None;
        for look in 0..LOOKS {
            // Nova answers 400 while the volume is busy, and gives up silently if
            // the guest holds on to the disk. Both call for asking again, but a root
            // disk is never let go of.
            if refusal.is_some() || look % 15 == 0 {
                refusal = match self.ask_to_detach(is_needless) {
                    Ok(false) => return Ok(()),
                    Err(error) if error.message().contains("root device") => return Err(error),
                    Err(error) if error.status() == Some(400) => Some(error),
                    other => other.map(|_| None)?,
                };
            }
            let Some(body) = idle(&volume)? else { return Ok(()) };
            if !self.is_listed_in(&body) && !self.exists()? {
                return Ok(());
            }
            if body.text("status").starts_with("error") {
                return Err(refusal.unwrap_or_else(|| volume.failure(&body)));
            }
            match &refusal {
                Some(refusal) => waiting::show(refusal),
                None => {
                    let server = &self.server;
                    context::progress(&format!("waiting for server {server} to give up {volume}"));
                }
            }
            cloud::pause(look)?;
        }
        let stuck = || Error::failed(format!("{volume} stays attached to server {}", self.server));
        Err(refusal.unwrap_or_else(stuck))
    }

    /// Has Nova start to detach the volume, and says whether that was needed.
    ///
    /// Nova deletes a volume that was to go with a shelved server when it detaches it. So the
    /// microversion that reaches such a server is used only once that is ruled out.
    fn ask_to_detach(&self, is_needless: &dyn Fn() -> Result<bool>) -> Result<bool> {
        let request = waiting::once(self.request(Method::Delete));
        match request.remove() {
            Err(error) if error.status() == Some(409) => {}
            sent => return sent.map(|()| true),
        }
        if is_needless()? {
            return Ok(false);
        }
        let version = if self.goes_with_server()? { "" } else { SHELVED };
        waiting::remove(request.microversion(version), PATIENCE).map(|()| true)
    }

    /// An older Nova does not tell. There, only a server's own mappings can ask for it.
    fn goes_with_server(&self) -> Result<bool> {
        let request = self.request(Method::Get).microversion(NOVA.best(&[SHOWS_FATE], "")?);
        let body = request.fetch()?.unwrap_or_default();
        Ok(body.at("/volumeAttachment/delete_on_termination") == true)
    }
}

/// Claims.
impl Attachment {
    fn key(&self, is_shared: bool) -> String {
        let key = format!("cinder:attachment:{}", self.volume);
        if is_shared { format!("{key}:{}", self.server) } else { key }
    }

    /// The claim to the volume, with `value` for what is made of it. A volume that several
    /// servers can share has a key for each.
    pub fn claim(&self, value: &str) -> Result<Claim> {
        let volume = VOLUME.at(&self.volume).get()?.unwrap_or_default();
        Ok(Claim::new(self.key(volume["multiattach"] == true), value))
    }

    /// Whether its claim is one of these.
    pub fn is_among(&self, keys: &[String]) -> bool {
        keys.contains(&self.key(false)) || keys.contains(&self.key(true))
    }
}
