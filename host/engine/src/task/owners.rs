//! Keeps each object to one owner, and each project off the objects of others.
//!
//! OpenStack tells projects apart by their tokens. A named endpoint may take them all for one client,
//! so there the host checks every request against the ledgers of all projects.

use cresset_contract::{Fault, Method, ObjectKind, Request, Response, segments_of};
use cresset_sandbox::{Bindings, LONGEST_ID};
use cresset_store::Scan;
use serde::Deserialize;

use super::calls::effect::Refusal;
use super::run::Run;
use super::wait::Waiter;
use crate::error::{Error, Work};
use crate::locks::HeldEverywhere;
use crate::records::{Driver, Holder, keys};
use crate::text::digest;

/// A service, and the segments of a path there, each as a [plain id](keys::plain_id).
#[derive(PartialEq)]
struct Address(String, Vec<String>);

impl Address {
    fn of(request: &Request) -> Self {
        let segments = segments_of(&request.path).into_iter().filter(|it| !it.is_empty());
        Self(request.service.clone(), segments.map(|segment| keys::plain_id(&segment)).collect())
    }

    fn of_object(kind: &ObjectKind, id: &str) -> Self {
        Self::of(&kind.object_request(Method::Get, id))
    }

    fn contains(&self, other: &Self) -> bool {
        self.0 == other.0 && other.1.starts_with(&self.1)
    }
}

impl Run<'_> {
    /// Keeps other resources, on all hosts, from taking an id or a key meanwhile.
    pub(super) async fn alone_with(
        &self,
        id: &str,
        waiter: &mut Waiter<'_>,
    ) -> Work<Option<HeldEverywhere>> {
        let (host, key) = (self.context.host(), digest(&("holder", keys::plain_id(id))));
        let taking = host.capacity.objects.lock_everywhere(&host.store, &key);
        Ok(self.wait(waiter, None, taking).await?.transpose()?)
    }

    /// Waits until no other resource is [alone with](Self::alone_with) an id or a key.
    pub(super) async fn await_others_with(&self, id: &str) -> Work {
        let (host, key) = (self.context.host(), digest(&("holder", keys::plain_id(id))));
        let taking = host.capacity.objects.lock_everywhere(&host.store, &key);
        Ok(self.context.tree.unless_halted(taking).await?.map(drop)?)
    }

    /// Those that hold an object with an id like this one, each with that object's address.
    async fn holders(&self, id: &str) -> Result<Vec<(Holder, Address)>, Error> {
        let all = self.indexed(id).await?;
        Ok(all.into_iter().filter(|(holder, _)| !holder.holding.is_inside).collect())
    }

    /// The same with those that hold something in such an object.
    async fn indexed(&self, id: &str) -> Result<Vec<(Holder, Address)>, Error> {
        #[derive(Deserialize)]
        struct Driven {
            driver: Driver,
        }
        let (host, mut found) = (self.context.host(), Vec::new());
        for (_, holder) in host.store.scan::<Holder>(Scan::prefix(keys::holders(id))).await? {
            let key = keys::resources(&holder.stack) + &holder.resource;
            let record: Option<Driven> = host.store.get(&key).await?;
            let Some(pin) = record.as_ref().and_then(|it| it.driver.pin()) else { continue };
            let project = &holder.tenant.project_id;
            let manifest = host.registry.manifest(project, &pin.digest, &pin.type_name).await;
            let manifest = manifest.map_err(|error| Error::Internal(error.to_string()))?;
            let object = &holder.holding.object;
            let kind = manifest.capabilities.kind(&object.kind);
            let address = kind.map(|kind| Address::of_object(&kind, &object.id));
            let Some(address) = address else { continue };
            let is_apart = self.is_apart(&address.0, &holder).await;
            let is_apart = is_apart.map_err(|fault| Error::Internal(fault.message))?;
            found.extend((!is_apart).then_some((holder, address)));
        }
        Ok(found)
    }

    /// The other resources that hold what may be this very object.
    async fn others(&self, kind: &ObjectKind, id: &str) -> Result<Vec<Holder>, Refusal> {
        let (own, tenant) = (Address::of_object(kind, id), &self.context.stack.record().tenant);
        let is_named = self.context.services.session()?.is_named_endpoint(&kind.service);
        // In OpenStack, a name means something only within its project, and in its own case.
        let is_same = |holder: &Holder| {
            let is_in_scope = holder.tenant == *tenant || uuid::Uuid::try_parse(id).is_ok();
            is_named || (is_in_scope && holder.holding.object.id == id)
        };
        let all = self.holders(id).await?.into_iter().filter(|(_, address)| *address == own);
        let all = all.map(|(holder, _)| holder);
        Ok(all.filter(|it| it.resource != self.incarnation.id && is_same(it)).collect())
    }

    /// Another resource that has an object in its ledger.
    pub(super) async fn owner(
        &self,
        kind: &ObjectKind,
        id: &str,
    ) -> Result<Option<Holder>, Refusal> {
        Ok(self.others(kind, id).await?.into_iter().find(|it| !it.holding.is_in_doubt))
    }

    /// Whether another project holds something inside an object at a named endpoint.
    pub(super) async fn has_lodger(&self, kind: &ObjectKind, id: &str) -> Result<bool, Refusal> {
        let (own, last) = (Address::of_object(kind, id), id.rsplit('/').next().unwrap_or(id));
        let is_lodger = |(holder, at): &(Holder, Address)| {
            holder.holding.is_inside && self.is_foreign(holder) && own.contains(at)
        };
        Ok(self.context.services.session()?.is_named_endpoint(&kind.service)
            && self.indexed(last).await?.iter().any(is_lodger))
    }

    /// Another resource that is making an object with this id just now, or another project's that
    /// counts on having it, in the same account.
    pub(super) async fn rival(
        &self,
        kind: &ObjectKind,
        id: &str,
    ) -> Result<Option<Holder>, Refusal> {
        for other in self.others(kind, id).await? {
            let is_in_the_way = other.holding.is_in_doubt || self.is_foreign(&other);
            if is_in_the_way && self.shares_account(&kind.service, &other).await? {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }

    /// Why an object cannot be had. It tells nothing of another project.
    pub(super) fn owned_by(&self, owner: &Holder) -> String {
        match self.is_foreign(owner) {
            true => "it belongs to another project".to_owned(),
            false => format!("it belongs to a resource of the stack {}", owner.root),
        }
    }

    fn is_foreign(&self, holder: &Holder) -> bool {
        holder.tenant.project_id != self.context.stack.record().tenant.project_id
    }

    async fn shares_account(&self, service: &str, other: &Holder) -> Result<bool, Fault> {
        let session = self.context.services.session()?;
        Ok(!self.is_foreign(other)
            || session.shares_account(service, &other.tenant.project_id).await?)
    }

    /// Whether what another project holds is out of this one's reach, whatever its id.
    async fn is_apart(&self, service: &str, other: &Holder) -> Result<bool, Fault> {
        Ok(self.is_foreign(other)
            && self.context.services.session()?.has_separate_accounts(service)
            && !self.shares_account(service, other).await?)
    }

    /// Refuses a request to a named endpoint for an object of another project, or for anything in
    /// one. If the resource's own object has gone, and another has been made with its id, this gives
    /// the answer that the service would have given before that.
    pub(super) async fn keep_off_others(
        &self,
        request: &Request,
        is_making: bool,
    ) -> Result<Option<Response>, Refusal> {
        if !self.context.services.session()?.is_named_endpoint(&request.service) {
            return Ok(None);
        }
        for target in self.targets(request).await? {
            let mut ids = Vec::new();
            (1..=LONGEST_ID).for_each(|n| ids.extend(target.1.windows(n).map(|it| it.join("/"))));
            for id in ids {
                let mut all = self.holders(&id).await?;
                // Whether the id of a new object is free is asked apart.
                all.retain(|(_, at)| at.contains(&target) && !(is_making && *at == target));
                if self.is_superseded(request, &all).await?
                    || self.has_lost_its_parent(&id, &all).await?
                {
                    let body = br#"{"message": "the object has been deleted"}"#.to_vec();
                    return Ok(Some(Response { status: 404, headers: Vec::new(), body }));
                }
                let is_ours =
                    |at: &Address| all.iter().any(|it| it.1 == *at && !self.is_foreign(&it.0));
                if all.iter().any(|(_, address)| !is_ours(address)) {
                    self.audit(request, Fault::DENIED);
                    let what =
                        format!("{} {} on {}", request.method, request.path, request.service);
                    let cause = format!("{what} is denied: {id} belongs to another project");
                    return Err(Fault::new(Fault::DENIED, cause).into());
                }
            }
        }
        Ok(None)
    }

    /// Whether the resource's own object is one of these, and has been made again since by another.
    /// For any other resource: whether that is so of its project's.
    async fn is_superseded(
        &self,
        request: &Request,
        all: &[(Holder, Address)],
    ) -> Result<bool, Fault> {
        let own = all.iter().find(|(holder, _)| holder.resource == self.incarnation.id);
        let ours = all.iter().filter(|(holder, _)| !self.is_foreign(holder));
        let Some((ours, address)) = own.or(ours.max_by_key(|(holder, _)| holder.since)) else {
            return Ok(false);
        };
        for (other, _) in all.iter().filter(|(other, at)| at == address && other.since > ours.since)
        {
            if !other.holding.is_in_doubt && self.shares_account(&request.service, other).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether another project has made one of these since the resource made its object in it. It
    /// cannot have adopted it, so the one that held the resource's object has gone.
    async fn has_lost_its_parent(
        &self,
        id: &str,
        all: &[(Holder, Address)],
    ) -> Result<bool, Error> {
        if !all.iter().any(|(holder, _)| self.is_foreign(holder)) {
            return Ok(false);
        }
        let mut own = self.indexed(id).await?;
        own.retain(|(holder, _)| {
            holder.holding.is_inside && holder.resource == self.incarnation.id
        });
        let is_later = |(other, at): &(Holder, Address)| {
            let is_around = |(holder, inside): &(Holder, Address)| {
                at.contains(inside) && holder.since < other.since
            };
            self.is_foreign(other) && !other.holding.is_in_doubt && own.iter().any(is_around)
        };
        Ok(all.iter().any(is_later))
    }

    /// The addresses that a request may mean. A user can spell an id in ways that only the service
    /// knows, so a write to an object that the properties name is also checked under the id that the
    /// service gives for it.
    async fn targets(&self, request: &Request) -> Result<Vec<Address>, Refusal> {
        let (written, sent) = (request.as_written(), request.as_sent());
        let mut targets = vec![Address::of(written)];
        targets.extend(Some(Address::of(sent)).filter(|it| *it != targets[0]));
        let (raw, segments) = (Vec::from_iter(written.path.split('/')), segments_of(&written.path));
        let is_users = |id: &&String| self.bound(|bound| bound.is_named(id));
        let mut named = segments.iter().enumerate().filter(|(_, id)| is_users(id));
        let Some((at, id)) = named.next().filter(|_| request.method.mutates()) else {
            return Ok(targets);
        };
        let (service, path) = (request.service.clone(), raw[..=at].join("/"));
        let mut declared = self.plugin.manifest.capabilities.objects.values();
        let kind = declared.find(|kind| kind.service == service && kind.path == path).cloned();
        let kind = kind.unwrap_or(ObjectKind { service, path, ..ObjectKind::default() });
        let read = kind.object_request(Method::Get, id);
        if self.bound(|bound| self.plugin.rights.check(&read, bound as &dyn Bindings)).is_ok() {
            let asking = self.context.services.session()?.id_if_exists(&kind, id);
            let real = self.context.tree.unless_halted(asking).await??;
            let mut respelt = Address::of(written);
            let place = respelt.1.iter_mut().find(|it| **it == keys::plain_id(id));
            place.into_iter().zip(real).for_each(|(place, real)| *place = keys::plain_id(&real));
            targets.extend(Some(respelt).filter(|it| *it != targets[0]));
        }
        Ok(targets)
    }
}
