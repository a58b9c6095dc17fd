//! Lists of servers.

use regex::Regex;

use super::server::Server;
use super::view;
use crate::state::{Db, key};
use crate::time::Time;
use crate::wire::{Answer, Call, Paging, Refusal, tags_pass};

/// Nova ignores those of these that the caller may not use. It refuses others from 2.75.
const PARAMETERS: &str = "limit marker sort_key sort_dir all_tenants deleted name status image flavor ip ip6 \
    changes-since changes-before tags tags-any not-tags not-tags-any locked availability_zone key_name user_id \
    project_id tenant_id host hostname reservation_id uuid description vm_state task_state";

struct Filter<'a> {
    call: &'a Call<'a>,
    everywhere: bool,
    name: Option<Regex>,
    ip: Option<Regex>,
    since: Option<Time>,
    before: Option<Time>,
    tags: Vec<(&'a str, Vec<&'a str>)>,
}

pub(super) fn list(db: &Db, call: &Call, detailed: bool) -> Answer {
    let filter = Filter::new(call)?;
    let mut paging = Paging::new(db, call, true)?;
    paging.sort_by =
        paging.sort_by.map(|field| if field == "display_name" { "name" } else { field });
    let view = |server: &Server| {
        if detailed { view::detail(db, call, server) } else { view::brief(call, server) }
    };
    let page =
        paging.page(db, filter.keys(), |server| filter.passes(db, server).then(|| view(server)))?;
    Ok(page.reply(call, "servers"))
}

impl<'a> Filter<'a> {
    fn new(call: &'a Call<'a>) -> Result<Self, Refusal> {
        let unknown = call
            .query
            .iter()
            .find(|(name, _)| !PARAMETERS.split_whitespace().any(|known| known == name));
        if let Some((name, _)) = unknown.filter(|_| call.version >= 75) {
            return Err(Refusal::bad_request(format!(
                "Invalid input for query parameters. '{name}' was unexpected."
            )));
        }
        if call.flag("all_tenants") {
            call.caller.require_admin("os_compute_api:servers:detail:get_all_tenants")?;
        }
        let invalid = |name: &str| {
            Refusal::bad_request(format!("Invalid input for query parameters {name}."))
        };
        let pattern = |name| {
            call.param(name)
                .map(|text| Regex::new(&format!("(?i){text}")).map_err(|_| invalid(name)))
                .transpose()
        };
        let time = |name| {
            call.param(name).map(|text| Time::parse(text).ok_or_else(|| invalid(name))).transpose()
        };
        let tags =
            call.query.iter().filter(|(name, _)| name.contains("tags") && call.version >= 26);
        Ok(Self {
            call,
            everywhere: call.flag("all_tenants"),
            name: pattern("name")?,
            ip: pattern("ip")?,
            since: time("changes-since")?,
            before: time("changes-before")?,
            tags: tags.map(|(name, tags)| (name.as_str(), tags.split(',').collect())).collect(),
        })
    }

    fn wants_deleted(&self) -> bool {
        self.since.or(self.before).is_some()
    }

    fn keys(&self) -> Vec<String> {
        let project = &self.call.caller.project;
        match self.tags.iter().find(|(name, _)| !name.starts_with("not-")) {
            Some((_, tags)) => tags.iter().map(|tag| key("tag", tag)).collect(),
            None if self.everywhere => vec![String::new()],
            None if self.wants_deleted() => {
                vec![key("project", project), key("deleted from", project)]
            }
            None => vec![key("project", project)],
        }
    }

    fn passes(&self, db: &Db, server: &Server) -> bool {
        let call = self.call;
        let is =
            |name, has: Option<&str>| call.param(name).is_none_or(|wanted| has == Some(wanted));
        let statuses = call.params("status");
        let has_address = |pattern: &Regex| {
            server.ports(db).any(|port| {
                port.fixed_ips.iter().any(|ip| pattern.is_match(&ip.ip_address.to_string()))
            })
        };
        (self.everywhere || server.project == call.caller.project)
            && (self.wants_deleted() || !server.is_deleted())
            && self.name.as_ref().is_none_or(|pattern| pattern.is_match(&server.name))
            && self.since.is_none_or(|since| server.updated.seconds() >= since.seconds())
            && self.before.is_none_or(|before| server.updated.seconds() <= before.seconds())
            && (statuses.is_empty()
                || statuses.iter().any(|status| status.eq_ignore_ascii_case(server.status())))
            && is("image", server.image.as_deref())
            && is("flavor", Some(&server.flavor.id))
            && self
                .tags
                .iter()
                .all(|(name, tags)| tags_pass(name, tags, |tag| server.has_tag(tag)) != Some(false))
            && self.ip.as_ref().is_none_or(has_address)
    }
}
