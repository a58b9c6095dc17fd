//! A Swift object that a guest reads or writes through a temporary URL.
//!
//! The URL is signed with the container's key and not the account's, so neither the
//! plugin nor the guest can reach any other container.

use cresset_sdk::cloud::{Path, Response};
use cresset_sdk::prelude::*;
use hmac::{Hmac, KeyInit as _, Mac as _};
use sha2::Sha256;

/// Swift's catalog type.
pub const SERVICE: &str = "object-store";

pub(crate) const KEY_HEADER: &str = "X-Container-Meta-Temp-URL-Key";
const COUNT_HEADER: &str = "X-Container-Object-Count";
const OWNER_HEADER: &str = "X-Object-Meta-Cresset-Owner";
/// Marks a container that is a resource of its own.
const RESOURCE_HEADER: &str = "X-Container-Meta-Cresset-Owner";
/// How often a new URL is tried. A new key takes a moment to reach each of Swift's servers.
const TRIALS: u32 = 5;
/// The start of the year 2100: a URL has to last as long as its resource.
const EXPIRES: u64 = 4_102_444_800;

/// The rights to [`write`](Slot::write) in a container of the resource's own, or in one that the
/// properties name.
pub const TO_WRITE: Capability = Capability::all(&[
    Capability::route(SERVICE, "HEAD PUT DELETE", "/{marked|ref}").headers(&[KEY_HEADER]),
    Capability::route(SERVICE, "HEAD PUT DELETE", "/{marked|ref}/**").headers(&[OWNER_HEADER]),
]);

/// Where an object is. Keep it in the private data before calling [`open`](Self::open).
#[derive(Debug, Clone, PartialEq, Eq, Properties)]
pub struct Slot {
    /// The container's name.
    pub container: String,
    /// The object's name.
    pub object: String,
}

/// The means to sign URLs for a [`Slot`].
pub struct Signer {
    /// The account's URL.
    endpoint: String,
    key: String,
    slot: Slot,
}

/// The path of an object, whatever its name holds. A URL has no place for the segments `.` and
/// `..`, so a name with those is sent as one segment, which Swift reads the same.
pub fn object_path(container: &str, name: &str) -> Path {
    let container = path!("/{}", container);
    if name.split('/').any(|segment| matches!(segment, "." | "..")) {
        return container.join(name);
    }
    name.split('/').fold(container, Path::join)
}

impl Slot {
    /// A place with these names, and where there is none a name of the resource's own.
    pub fn new(container: Option<&str>, object: Option<&str>) -> Self {
        let or_marker =
            |name: Option<&str>, key| name.map_or_else(|| cloud::marker(key), From::from);
        Self { container: or_marker(container, "container"), object: or_marker(object, "object") }
    }

    /// Whether the container is the resource's own, and not one that the template names.
    pub fn has_own_container(&self) -> bool {
        self.container == cloud::marker("container")
    }

    pub(crate) fn container_request(&self, method: Method) -> Request {
        Request::new(SERVICE, method, path!("/{}", self.container))
    }

    fn path(&self) -> Path {
        object_path(&self.container, &self.object)
    }

    /// Makes the container and gives it a key, unless it has one.
    pub fn open(&self) -> Result<Signer> {
        let endpoint = crate::require(SERVICE, "Swift")?;
        // Resources that share a container have to agree on its key.
        let _lock = waiting::turn(SERVICE, &self.container, "the container's key")?;
        let container = head(&self.container_request(Method::Head))?;
        let key = match container.as_ref().and_then(|container| container.header(KEY_HEADER)) {
            Some(key) => key.to_owned(),
            None => {
                let key = hex(&context::random(32));
                self.container_request(Method::Put).header(KEY_HEADER, &key).repeatable()?;
                key
            }
        };
        context::conceal(&key)?;
        Ok(Signer { endpoint, key, slot: self.clone() })
    }

    /// Writes the object, and marks it as this incarnation's.
    pub fn write(&self, content: &Value) -> Result<()> {
        let request = Request::new(SERVICE, Method::Put, self.path()).json(content);
        request.header(OWNER_HEADER, &cloud::marker("object")).repeatable().map(drop)
    }

    /// Whether a replacement that was given the same names has written the object since.
    pub fn is_taken_over(&self) -> Result<bool> {
        let marker = cloud::marker("object");
        if self.object == marker {
            return Ok(false);
        }
        let object = head(&Request::new(SERVICE, Method::Head, self.path()))?;
        Ok(object.is_some_and(|it| it.header(OWNER_HEADER).is_some_and(|owner| owner != marker)))
    }

    /// Deletes the object, and the container if that leaves it empty and it is no resource.
    pub fn remove(&self) -> Result<()> {
        if cloud::service(SERVICE)?.is_none() || self.is_taken_over()? {
            return Ok(());
        }
        Request::new(SERVICE, Method::Delete, self.path()).remove()?;
        let request = self.container_request(Method::Delete);
        if self.has_own_container() {
            // Swift's count of objects lags, so a 409 is retried for a while.
            return waiting::remove(request, waiting::DELETE_PATIENCE);
        }
        let container = head(&self.container_request(Method::Head))?;
        let is_needed = |it: Response| {
            it.header(RESOURCE_HEADER).is_some()
                || it.header(COUNT_HEADER).is_some_and(|n| n != "0")
        };
        if container.is_none_or(is_needed) {
            return Ok(());
        }
        match waiting::remove(request, waiting::DELETE_PATIENCE) {
            // Someone else has written to it since.
            Err(error) if error.status() == Some(409) => Ok(()),
            result => result,
        }
    }
}

pub(crate) fn head(request: &Request) -> Result<Option<Response>> {
    match request.send()? {
        response if response.is_success() => Ok(Some(response)),
        response if response.status == 404 => Ok(None),
        response => Err(request.refusal(&response)),
    }
}

impl Signer {
    /// A URL that lets its holder use this method, `GET` or `PUT`, on the object. It is tried
    /// first, since a guest that is refused has no way to say so.
    pub fn url(&self, method: &str) -> Result<String> {
        let signature = self.signature(method)?;
        context::conceal(&signature)?;
        let trial = Request::new(SERVICE, Method::Head, self.slot.path())
            .query("temp_url_sig", &signature)
            .query("temp_url_expires", &EXPIRES.to_string());
        for attempt in 0..TRIALS {
            if !matches!(trial.send()?.status, 401 | 403) {
                return Ok(self.url_with(&signature));
            }
            context::progress("waiting for the object store to accept a temporary URL");
            cloud::pause(attempt)?;
        }
        Err(Error::failed(
            "the object store refuses temporary URLs that are signed with a container's key, as \
             Ceph's does; choose a transport other than POLL_TEMP_URL or TEMP_URL_SIGNAL",
        ))
    }

    fn url_with(&self, signature: &str) -> String {
        let (endpoint, path) = (self.endpoint.trim_end_matches('/'), self.slot.path());
        format!("{endpoint}{path}?temp_url_sig={signature}&temp_url_expires={EXPIRES}")
    }

    fn signature(&self, method: &str) -> Result<String> {
        let endpoint = self.endpoint.trim_end_matches('/');
        // Swift signs the path from the API's version on, whatever a proxy puts before it.
        let Some(account) = endpoint.rfind("/v1/").and_then(|start| endpoint.get(start..)) else {
            return Err(Error::failed(format!("Swift's URL {endpoint} names no account")));
        };
        let Slot { container, object } = &self.slot;
        let mut mac = Hmac::<Sha256>::new_from_slice(self.key.as_bytes())
            .map_err(|error| Error::failed(format!("the container's key: {error}")))?;
        mac.update(format!("{method}\n{EXPIRES}\n{account}/{container}/{object}").as_bytes());
        Ok(hex(&mac.finalize().into_bytes()))
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signer(endpoint: &str) -> Signer {
        let slot = Slot { container: "my box".into(), object: "a/é".into() };
        Signer { endpoint: endpoint.into(), key: "key".into(), slot }
    }

    /// The signature is the one that python-swiftclient's `generate_temp_url` gives.
    #[test]
    fn the_plain_path_is_signed_and_the_encoded_one_sent() {
        let expected = "https://cloud.example/swift/v1/AUTH_p/my%20box/a/%C3%A9?temp_url_sig=\
                        28236d614e47d2d48d7980dc275f79747d9df2f485480cb6b72dcad0fcac6225\
                        &temp_url_expires=4102444800";
        let signer = signer("https://cloud.example/swift/v1/AUTH_p/");
        assert_eq!(signer.url_with(&signer.signature("GET").unwrap()), expected);
    }

    #[test]
    fn an_endpoint_without_an_account_is_refused() {
        let error = signer("https://cloud.example/swift/v1").signature("GET").unwrap_err();
        assert!(error.message().ends_with("names no account"), "{error}");
    }
}
