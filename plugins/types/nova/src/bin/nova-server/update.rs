//! Changing a server in place.

use cresset_sdk::prelude::*;
use nova::{Changes, Rebuild, SERVER, Server, given, nics};

use crate::image::BuiltFrom;
use crate::mappings::{NEWER, OLDER};
use crate::properties::{ImagePolicy, NovaServer, UserDataPolicy};
use crate::{agent, volumes};

pub const CAPABILITIES: Capability = Capability::all(&[
    SERVER.allow("PUT", "/{own:server}"),
    SERVER.allow("PUT", "/{own:server}/tags"),
    SERVER.allow("POST", "/{own:server}/action").actions(&["rebuild", "changePassword"]),
]);

/// The rebuild comes last: what can fail without costing the disk does so first.
pub fn update(new: &NovaServer, old: &NovaServer) -> Result<Server> {
    let mut changes = Changes::between(old, new)?;
    let mut server = Server::idle()?;
    changes.apply("flavor", || server.resize(&new.flavor))?;
    changes.apply("name", || server.rename(&new.server_name()))?;
    changes.apply("metadata", || server.set_metadata(&new.nova_metadata()))?;
    changes.apply("tags", || server.set_tags(&new.tags))?;
    if nics::are_disturbed() {
        changes.note("networks")?;
    }
    changes.apply("networks", || {
        nics::update(&mut server, &new.nics(), &old.nics(), &new.security_groups)
    })?;
    changes.apply("security_groups", || nics::secure(&server, &new.security_groups))?;
    let has_yielded = !claims::yielded().is_empty();
    if has_yielded || changes.has(OLDER) || changes.has(NEWER) {
        nova::volumes::attach(&server, &new.volumes())?;
    }
    if has_yielded {
        changes.note("deployment_swift_data")?;
    }
    let transport = "software_config_transport";
    let cause = if changes.has(transport) { transport } else { "deployment_swift_data" };
    changes.apply(cause, || agent::connect(new, Some(old)).and_then(|()| agent::listen(new)))?;
    if !rebuild(new, &mut server, &mut changes)?
        && let Some(password) = given(&new.admin_pass)
    {
        changes.apply("admin_pass", || server.set_password(password))?;
    }
    changes.finish()?;
    Ok(server)
}

/// Rebuilds the server if its image or its user data calls for it, and says whether it did.
fn rebuild(new: &NovaServer, server: &mut Server, changes: &mut Changes) -> Result<bool> {
    let for_user_data =
        changes.has("user_data") && new.user_data_update_policy == UserDataPolicy::Rebuild;
    let named = given(&new.image).filter(|_| changes.has("image"));
    if named.is_none() && !for_user_data {
        return Ok(false);
    }
    let Some(name) = given(&new.image).map(From::from).or_else(|| new.root_volume_image()) else {
        return Err(Error::invalid("the server has no image to be rebuilt from"));
    };
    let built = BuiltFrom::load()?;
    let image = built.resolve(&name)?;
    let is_needed = for_user_data || image != built.current(server);
    if is_needed {
        let user_data = for_user_data.then(|| agent::user_data(new)).transpose()?;
        let rebuild = Rebuild { user_data: user_data.as_deref(), ..new.rebuild_from(&image) };
        // Noted only once begun, so that a rebuild that Nova refused is not made up for by another.
        let changed = if for_user_data { "user_data" } else { "image" };
        volumes::rebuild(server, &rebuild, || changes.note(changed))?;
    }
    BuiltFrom::save(Some(&name), Some(&image))?;
    Ok(is_needed)
}

impl NovaServer {
    /// A rebuild that keeps the user data.
    pub fn rebuild_from<'a>(&'a self, image: &'a str) -> Rebuild<'a> {
        Rebuild {
            image,
            password: given(&self.admin_pass),
            preserve_ephemeral: self.image_update_policy == ImagePolicy::RebuildPreserveEphemeral,
            files: &self.personality,
            user_data: None,
        }
    }
}
