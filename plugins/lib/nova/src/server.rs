//! A server that exists, and the changes of state that it can be taken through.

use cresset_sdk::prelude::*;

use crate::SERVER;
use crate::boot::{encode_user_data, personality};
use crate::catalog::{FLAVOR, flavor_name, has_flavor, image_id};

/// The most tags that Nova lets a server have.
pub const MOST_TAGS: usize = 50;
/// The field of a server's body that has its zone.
pub const ZONE: &str = "OS-EXT-AZ:availability_zone";
/// The first microversion at which a rebuild takes new user data.
pub const NEW_USER_DATA: &str = "2.57";
/// The first microversion at which a rebuild does not leave a root volume as it is.
pub const REIMAGE: &str = "2.93";
/// Null unless Nova is at work on the server. An action sets it before it is answered.
const TASK: &str = "/OS-EXT-STS:task_state";
/// How often a request is sent again after waiting for another's task to end.
const CONFLICTS: u32 = 20;
/// The statuses in which a change leaves a server that it has worked on.
const AT_REST: &[&str] = &["ACTIVE", "SHUTOFF"];
/// The statuses of a server that its owner has turned off.
const PUT_AWAY: &[&str] = &["SHUTOFF", "SHELVED", "SHELVED_OFFLOADED"];

/// The tag by which the resource's server is found if the answer to its create is lost.
pub(crate) fn marker() -> String {
    cloud::marker("server")
}

/// A server, with its body as last seen.
pub struct Server {
    pub(crate) handle: Handle,
    body: Value,
}

/// What a server is rebuilt with. Its root disk is lost.
pub struct Rebuild<'a> {
    /// The image's id.
    pub image: &'a str,
    /// The administrator's password.
    pub password: Option<&'a str>,
    /// Keep what is on the ephemeral disk.
    pub preserve_ephemeral: bool,
    /// Files to inject again: their contents by path.
    pub files: &'a Object,
    /// New user data, not yet encoded. None keeps the old.
    pub user_data: Option<&'a str>,
}

/// Reading and waiting.
impl Server {
    /// The resource's server, or none if it is gone or was never made.
    pub fn find() -> Result<Option<Self>> {
        let Some(id) = context::physical_id() else { return Ok(None) };
        let handle = SERVER.at(&id);
        let server = handle.get()?.map(|body| Self { handle, body });
        Ok(server.filter(|server| !server.status().ends_with("DELETED")))
    }

    /// The resource's server, which must exist.
    pub fn read() -> Result<Self> {
        let id = context::require_physical_id()?;
        Self::find()?.ok_or_else(|| Error::not_found(format!("server {id} does not exist")))
    }

    /// The resource's server, once Nova is no longer at work on it.
    pub fn idle() -> Result<Self> {
        let mut server = Self::read()?;
        if server.is_busy() {
            server.wait_idle()?;
        }
        Ok(server)
    }

    pub(crate) fn of(handle: Handle, body: Value) -> Self {
        Self { handle, body }
    }

    pub(crate) fn booted(handle: Handle) -> Result<Self> {
        let mut server = Self { handle, body: Value::Null };
        server.wait(Condition::status_not_in(&server.handle, &["BUILD"]))?;
        server.expect(&["ACTIVE"])?;
        Ok(server)
    }

    /// Its id.
    pub fn id(&self) -> &str {
        self.handle.id()
    }

    /// Its body, as last seen.
    pub fn body(&self) -> &Value {
        &self.body
    }

    /// Its status, as last seen.
    pub fn status(&self) -> &str {
        self.body.text("status")
    }

    /// Whether Nova has given it up.
    pub fn is_broken(&self) -> bool {
        self.status() == "ERROR"
    }

    /// The ids of the volumes that are attached to it.
    pub fn volume_ids(&self) -> Vec<&str> {
        let attached = self.body.items("os-extended-volumes:volumes_attached");
        attached.iter().map(|volume| volume.text("id")).collect()
    }

    /// Whether its root disk is a volume.
    pub fn is_volume_backed(&self) -> bool {
        image_id(&self.body).is_empty()
    }

    /// Its tags, without the marker.
    pub fn tags(&self) -> Vec<String> {
        // An adopted server may have an earlier owner's. All have one prefix and one length.
        let own = marker();
        let prefix = own.split_inclusive('-').next().unwrap_or_default();
        let tags = self.body.items("tags").iter().filter_map(Value::as_str);
        tags.filter(|it| it.len() != own.len() || !it.starts_with(prefix)).map(From::from).collect()
    }

    /// Its body as the `show` attribute gives it.
    pub fn shown(&self) -> Value {
        let mut body = self.body.as_object().cloned().unwrap_or_default();
        body.insert("tags".to_owned(), self.tags().into());
        body.into()
    }

    /// Why it is in the status that it is in, with Nova's fault if there is one.
    pub fn failure(&self) -> Error {
        self.handle.failure(&self.body)
    }

    fn is_busy(&self) -> bool {
        !self.body.at(TASK).is_null()
    }

    pub(crate) fn refresh(&mut self) -> Result<()> {
        self.body = self.handle.read()?;
        Ok(())
    }

    fn wait(&mut self, condition: Condition) -> Result<()> {
        let body = self.handle.wait(&condition)?;
        self.body = body.ok_or_else(|| Error::not_found(format!("{} was deleted", self.handle)))?;
        Ok(())
    }

    /// Waits until Nova is no longer at work on it.
    pub fn wait_idle(&mut self) -> Result<()> {
        // What was last seen may be from before the request that gave it a task.
        let task = self.body.at(TASK).as_str().map(|task| format!(" ({task})")).unwrap_or_default();
        context::progress(&format!("waiting for Nova to finish with {}{task}", self.handle));
        self.wait_for_task()
    }

    fn wait_for_task(&mut self) -> Result<()> {
        self.wait(Condition::field_in(&self.handle, TASK, &[Value::Null]))
    }

    fn expect(&self, statuses: &[&str]) -> Result<()> {
        if statuses.contains(&self.status()) { Ok(()) } else { Err(self.failure()) }
    }

    /// Runs `send`, and again if Nova refuses because it is at work on the server.
    pub fn when_free<T>(&mut self, mut send: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let mut was_free = false;
        for _ in 0..CONFLICTS {
            let error = match send(self) {
                Err(error) if error.status() == Some(409) => error,
                result => return result,
            };
            // The task may have ended just now, so only a second idle conflict is for good.
            self.refresh()?;
            let is_free = !self.is_busy();
            if is_free && was_free {
                return Err(error);
            } else if !is_free {
                self.wait_idle()?;
            }
            was_free = is_free;
        }
        send(self)
    }

    /// Starts a change of state. If the answer is lost, `has_begun` tells from the
    /// server's body whether it was started.
    fn start(&mut self, request: &Request, has_begun: impl Fn(&Self) -> bool) -> Result<()> {
        self.when_free(|server| request.ensure(|| server.refresh().map(|()| has_begun(server))))
    }

    /// Sends an action without arguments that ends in one of these statuses, and waits.
    fn move_to(&mut self, action: &str, statuses: &[&str]) -> Result<()> {
        if statuses.contains(&self.status()) {
            return Ok(());
        }
        let request = self.handle.action(action, Value::Null);
        self.start(&request, |server| server.is_busy() || statuses.contains(&server.status()))?;
        context::progress(&format!("waiting for Nova to {action} the server"));
        self.wait_for_task()?;
        self.expect(statuses)
    }
}

/// Changes.
impl Server {
    /// Suspends it, unless it is suspended, or its owner has stopped or shelved it.
    pub fn suspend(&mut self) -> Result<()> {
        self.move_to("suspend", &[&["SUSPENDED"], PUT_AWAY].concat())
    }

    /// Lets it run again, unless it runs, or its owner has stopped or shelved it.
    pub fn resume(&mut self) -> Result<()> {
        self.move_to("resume", &[&["ACTIVE"], PUT_AWAY].concat())
    }

    /// Replaces all its metadata.
    pub fn set_metadata(&mut self, metadata: &Object) -> Result<()> {
        let request = self.handle.request(Method::Put, "/metadata");
        self.repeat(&request.json(&json!({"metadata": metadata})))
    }

    /// Replaces all its tags. Needs `PUT` on `/tags`.
    pub fn set_tags(&mut self, tags: &[String]) -> Result<()> {
        // The marker gives way to a full set: by now the server's id is known.
        let mut tags = tags.to_vec();
        tags.extend((tags.len() < MOST_TAGS).then(marker));
        self.repeat(&self.handle.request(Method::Put, "/tags").json(&json!({"tags": tags})))?;
        tags.sort();
        tags.dedup();
        self.remember("tags", tags.into());
        Ok(())
    }

    /// Renames it. Needs `PUT` on the server.
    pub fn rename(&mut self, name: &str) -> Result<()> {
        self.handle.update(json!({"name": name}))?;
        self.remember("name", name.into());
        Ok(())
    }

    /// Spares a read after a change whose result is known.
    fn remember(&mut self, field: &str, value: Value) {
        if let Some(body) = self.body.as_object_mut() {
            body.insert(field.to_owned(), value);
        }
    }

    /// Changes the administrator's password. Needs the action `changePassword`.
    pub fn set_password(&mut self, password: &str) -> Result<()> {
        self.repeat(&self.handle.action("changePassword", json!({"adminPass": password})))
    }

    fn repeat(&mut self, request: &Request) -> Result<()> {
        self.when_free(|_| request.repeatable().map(drop))
    }

    /// Gives it the flavor of this name or id, unless it has it.
    pub fn resize(&mut self, flavor: &str) -> Result<()> {
        // An update that was cut short may have left a resize undecided.
        if self.status() == "VERIFY_RESIZE" {
            self.decide_resize(has_flavor(&self.body, flavor)?)?;
        }
        if has_flavor(&self.body, flavor)? {
            return Ok(());
        }
        let before = flavor_name(&self.body).to_owned();
        let request = self.handle.action("resize", json!({"flavorRef": FLAVOR.find(flavor)?}));
        self.start(&request, |server| {
            server.status().ends_with("RESIZE") || flavor_name(&server.body) != before
        })?;
        context::progress(&format!("resizing to {flavor}"));
        self.wait_for_task()?;
        if self.status() == "VERIFY_RESIZE" {
            self.decide_resize(true)?;
        }
        self.expect(AT_REST)?;
        if flavor_name(&self.body) == before {
            let reason = "no host may have room for it, or its disk may be smaller";
            let message = format!("Nova did not resize {} to {flavor}: {reason}", self.handle);
            return Err(Error::failed(message));
        }
        Ok(())
    }

    /// Confirming sets no task, so the status alone shows when it is done.
    fn decide_resize(&mut self, keep: bool) -> Result<()> {
        let action = if keep { "confirmResize" } else { "revertResize" };
        let request = self.handle.action(action, Value::Null);
        let sent = self.start(&request, |server| server.status() != "VERIFY_RESIZE");
        let verb = if keep { "confirm" } else { "revert" };
        context::progress(&format!("waiting for Nova to {verb} the resize"));
        let undecided = ["VERIFY_RESIZE", "REVERT_RESIZE"];
        let decided = Condition::status_not_in(&self.handle, &undecided);
        match sent {
            Ok(()) => self.wait(decided)?,
            // Nova refuses if a lost request, or its own timer, has got there first.
            Err(error) if keep && matches!(error.status(), Some(400 | 409)) => {
                let waited = self.wait(decided.timeout(Duration::from_secs(60)));
                waited.unless(ErrorKind::Timeout)?.ok_or(error)?;
            }
            Err(error) => return Err(error),
        }
        self.expect(AT_REST)
    }

    /// Starts to rebuild it. Needs the action `rebuild`.
    pub fn start_rebuild(&mut self, rebuild: &Rebuild) -> Result<()> {
        let arguments = json!({
            "imageRef": rebuild.image,
            "adminPass": rebuild.password,
            "preserve_ephemeral": rebuild.preserve_ephemeral.then_some(true),
            "personality": personality(rebuild.files),
        });
        let mut arguments = arguments.without_nulls();
        if let Some(user_data) = rebuild.user_data {
            arguments["user_data"] = encode_user_data(user_data)?.into();
        }
        let mut request = self.handle.action("rebuild", arguments);
        if self.is_volume_backed() {
            request = request.microversion(REIMAGE);
        } else if rebuild.user_data.is_some() {
            request = request.microversion(NEW_USER_DATA);
        }
        let launch =
            |body: &Value| [body.at("OS-SRV-USG:launched_at"), body.at("image")].map(Value::clone);
        let before = launch(&self.body);
        self.start(&request, |server| {
            server.status() == "REBUILD" || launch(&server.body) != before
        })
    }

    /// Waits for the end of a rebuild.
    pub fn finish_rebuild(&mut self) -> Result<()> {
        context::progress("rebuilding");
        self.wait_for_task()?;
        self.expect(AT_REST)
    }
}

/// Deletes a server, waits until it is gone, and takes it out of the ledger.
pub(crate) fn delete(server: &Handle) -> Result<()> {
    let mut request = waiting::once(server.request(Method::Delete, ""));
    // A cloud that keeps deleted servers for a while keeps their ports and volumes too.
    for _ in ["delete", "force"] {
        let sent = waiting::outlast(waiting::DELETE_PATIENCE, || request.repeatable());
        if sent.unless(ErrorKind::NotFound)?.is_none() {
            return server.release();
        }
        context::progress(&format!("waiting for {server} to be deleted"));
        let idle = Condition::field_in(server, TASK, &[Value::Null]);
        let stopped = Condition::status_in(server, &["ERROR", "DELETED", "SOFT_DELETED"]);
        let Some(body) = server.wait(&Condition::all(vec![stopped, idle]))? else { break };
        match body.text("status") {
            "DELETED" => break,
            "SOFT_DELETED" => request = server.action("forceDelete", Value::Null),
            _ => return Err(server.failure(&body).context("the delete failed")),
        }
    }
    server.release()
}
