//! What a guest can do with its key: signal its own resource, and read that
//! resource's metadata, or that of the siblings which its plugin opens. The caller checks the secret.

use std::sync::Arc;

use cresset_contract::{Import, Message, Request, Response};
use serde_json::Value;

use super::{Engine, authority, ownership};
use crate::caller::Guest;
use crate::error::{Entity, Error, Result};
use crate::records::{Driver, Location, ResourceRecord, StackRecord, keys};
use crate::state::stored::{self, Need};
use crate::state::{Context, Incarnation, inbox};
use crate::views::GuestView;
use crate::{software, task};

impl Engine {
    /// The guest with this services key, for as long as its resource exists.
    pub async fn guest(&self, access_key: &str) -> Result<Option<Guest>> {
        if access_key.len() != 32 || !access_key.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        Ok(self.host.store.get(&keys::guest(access_key)).await?)
    }

    /// The stack that a guest's resource is in, and its name there. Its key has those that it was
    /// made with.
    async fn guest_place(&self, guest: &Guest) -> Result<(StackRecord, Location)> {
        let moved: Option<Location> =
            self.host.store.get(&keys::forwarding(&guest.resource_id)).await?;
        let (id, name) = moved.map_or_else(
            || (guest.stack_id.clone(), guest.resource_name.clone()),
            |it| (it.stack_id, it.resource_name),
        );
        let stack = self.stack_by_id(&id).await?;
        let stack = stack.ok_or_else(|| Entity::Stack.missing(&guest.stack_name))?;
        let (root_id, resource_id) = (stack.root_id.clone(), guest.resource_id.clone());
        Ok((stack, Location { root_id, stack_id: id, resource_name: name, resource_id }))
    }

    /// Puts a message in the inbox of a guest's resource. It is on disk when this returns.
    pub async fn guest_signal(&self, guest: &Guest, body: Value) -> Result<()> {
        let need = Need::Upkeep(cresset_template::weight(&body));
        stored::admit(&self.host, &guest.tenant, need).await?;
        let (_, location) = self.guest_place(guest).await?;
        ownership::deliver(&self.host, location, Message { source: inbox::GUEST.to_owned(), body })
            .await
    }

    /// A guest's resource. Guests poll, so this costs the same in a stack of any size.
    pub async fn guest_view(&self, guest: &Guest) -> Result<GuestView> {
        let (stack, place) = self.guest_place(guest).await?;
        let record = if self.host.leases.trees.get(&stack.root_id).is_some() {
            incarnation_of(&self.open(&stack, None).await?, &place)?.record()
        } else {
            // It may lack long texts, but none that a guest is shown.
            let key = keys::resources(&stack.id) + &guest.resource_id;
            let stored: Option<ResourceRecord> = self.host.store.get(&key).await?;
            stored.ok_or_else(|| Entity::Resource.missing(&guest.resource_name))?.into()
        };
        self.view_for(guest, &record).await
    }

    /// Another resource of a guest's stack, if the plugin of the guest's own has opened it.
    pub async fn guest_view_of(&self, guest: &Guest, name: &str) -> Result<Option<GuestView>> {
        let (stack, place) = self.guest_place(guest).await?;
        let context = self.open(&stack, None).await?;
        let own = incarnation_of(&context, &place)?.record();
        let Driver::Plugin(pin) = &own.driver else { return Ok(None) };
        let is_open = match own.kept.data.get(cresset_contract::GUEST_READS) {
            Some(Value::Array(names)) => names.iter().any(|open| open == name),
            all => all == Some(&Value::Bool(true)),
        };
        if !is_open || !context.reader(pin).await?.rights.allows(Import::SiblingMetadata) {
            return Ok(None);
        }
        let Some(other) = context.stack.current(name) else { return Ok(None) };
        self.view_for(guest, &other.record()).await.map(Some)
    }

    async fn view_for(&self, guest: &Guest, record: &ResourceRecord) -> Result<GuestView> {
        Ok(GuestView {
            type_name: record.spec.type_name.clone(),
            status: record.life.status(),
            reason: record.life.reason(),
            physical_id: record.shown_physical_id(),
            changed_at: record.life.updated_at().unwrap_or(record.created_at),
            metadata: software::metadata(&self.host, &guest.tenant, record).await?,
        })
    }

    /// Sends a request for a guest, if its resource's plugin could have sent it.
    pub async fn guest_send(&self, guest: &Guest, request: &Request) -> Result<Response> {
        let (stack, place) = self.guest_place(guest).await?;
        let session = authority::for_guest(&self.host, &self.root_of(&stack).await?).await?;
        let context = self.open(&stack, Some(session)).await?;
        let record = incarnation_of(&context, &place)?.record();
        let Driver::Plugin(pin) = &record.driver else {
            return Err(Entity::Resource.missing(&record.name));
        };
        let denied =
            task::permit_at_rest(&record, &*context.reader(pin).await?, &stack.tenant, request);
        denied.map_err(|fault| Error::BadRequest(fault.message))?;
        let sent = async { context.services.session()?.send(request).await };
        sent.await.map_err(|fault| Error::Cloud(fault.message))
    }
}

fn incarnation_of(context: &Context, place: &Location) -> Result<Arc<Incarnation>> {
    let mut named = context.stack.named(&place.resource_name).into_iter();
    named
        .find(|incarnation| incarnation.id == place.resource_id)
        .ok_or_else(|| Entity::Resource.missing(&place.resource_name))
}
