//! The Keystone users that stand in for the owners of a project's stacks.
//!
//! Heat deletes a stack's trust when it lets go, and Keystone lets nobody but a user make a trust of
//! theirs. So until a member next updates a stack, it works as a user that has its owner's roles.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use cresset_cloud::{CloudConfig, Credentials, Named, Scope, Secret, Session};
use cresset_contract::{Method, Request};
use serde_json::{Value, json};
use tokio::sync::{Mutex, OnceCell};
use uuid::Uuid;

use super::{items, text};

/// Keystone revokes the tokens that were issued in the second in which a password is set.
const REVOCATION: Duration = Duration::from_millis(1100);

/// The first version of Nova's API in which an admin can reach a user's key pairs.
const KEYS_OF_OTHERS: &str = "2.10";

pub(super) struct Identity<'a> {
    admin: &'a Session,
    cloud: &'a CloudConfig,
    project: &'a str,
    domain: &'a str,
    members: OnceCell<BTreeMap<String, Member>>,
    /// By the owner's id.
    stand_ins: Mutex<HashMap<String, Session>>,
    copying_keys: Mutex<()>,
}

#[derive(Default)]
struct Member {
    name: String,
    role_ids: BTreeSet<String>,
    has_trust: bool,
}

fn keystone(method: Method, path: &[&str], query: &[(&str, &str)]) -> Request {
    let escape = |part| percent_encoding::utf8_percent_encode(part, crate::client::ESCAPED);
    let path: String = path.iter().map(|part| format!("/{}", escape(part))).collect();
    let query = query.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned()));
    Request { query: query.collect(), ..Request::new("identity", method, path) }
}

fn with_body(request: Request, body: &Value) -> Request {
    Request { body: body.to_string().into_bytes(), ..request }
}

/// The answer's body, or none after a 404.
async fn try_send(session: &Session, request: Request) -> Result<Option<Value>> {
    let call = format!("{} {} {}", request.service, request.method.as_str(), request.path);
    let response =
        session.send(&request).await.map_err(|it| anyhow::anyhow!("{call}: {}", it.message))?;
    let body = response.json().unwrap_or_default();
    match response.status {
        200..300 => Ok(Some(body)),
        404 => Ok(None),
        status => bail!("{call} was answered with {status} {}", text(&body["error"], "message")),
    }
}

async fn send(session: &Session, request: Request) -> Result<Value> {
    let missing = format!("{} has no {}", request.service, request.path);
    try_send(session, request).await?.context(missing)
}

pub(super) async fn check_project(admin: &Session, id: &str) -> Result<()> {
    let project = try_send(admin, keystone(Method::Get, &["projects", id], &[])).await?;
    let advice = "`openstack project list` gives the id for a name";
    ensure!(project.is_some(), "no project has the id {id}: {advice}");
    Ok(())
}

impl<'a> Identity<'a> {
    pub fn new(
        (admin, cloud): (&'a Session, &'a CloudConfig),
        project: &'a str,
        domain: &'a str,
    ) -> Self {
        let (members, stand_ins, copying_keys) = Default::default();
        Self { admin, cloud, project, domain, members, stand_ins, copying_keys }
    }

    /// The users that have a role in the project, by id.
    async fn members(&self) -> Result<&BTreeMap<String, Member>> {
        let read = async || {
            let query =
                [("scope.project.id", self.project), ("effective", ""), ("include_names", "true")];
            let all =
                send(self.admin, keystone(Method::Get, &["role_assignments"], &query)).await?;
            let mut members = BTreeMap::<String, Member>::new();
            for assignment in items(&all, "role_assignments") {
                let member = members.entry(text(&assignment["user"], "id").to_owned()).or_default();
                text(&assignment["user"], "name").clone_into(&mut member.name);
                member.role_ids.insert(text(&assignment["role"], "id").to_owned());
            }
            let trusts =
                send(self.admin, keystone(Method::Get, &["OS-TRUST", "trusts"], &[])).await?;
            for trust in
                items(&trusts, "trusts").iter().filter(|it| it["project_id"] == self.project)
            {
                let trustor = members.get_mut(text(trust, "trustor_user_id"));
                trustor.into_iter().for_each(|member| member.has_trust = true);
            }
            anyhow::Ok(members)
        };
        self.members.get_or_try_init(read).await
    }

    /// The id of a stack's owner, or an empty one if that cannot be told. Heat shows a name at
    /// most, and its trusts do not say which stacks they are for.
    pub async fn owner_id(&self, name: &str) -> Result<String> {
        let fits = |it: &Member| match name {
            "" => it.has_trust && !it.name.starts_with(&self.name_for("")),
            name => it.name == name,
        };
        let found = Vec::from_iter(self.members().await?.iter().filter(|(_, it)| fits(it)));
        Ok(if let [(id, _)] = found[..] { id.clone() } else { String::new() })
    }

    fn name_for(&self, owner_id: &str) -> String {
        format!("cresset-{}-for-{owner_id}", self.project)
    }

    /// A session in the project with an owner's roles, or a member's if the owner has none.
    pub async fn stand_in(&self, owner_id: &str) -> Result<Session> {
        let mut stand_ins = self.stand_ins.lock().await;
        if let Some(session) = stand_ins.get(owner_id) {
            return Ok(session.clone());
        }
        let session = self.log_in(owner_id).await.context("cannot stand in for its owner")?;
        stand_ins.insert(owner_id.to_owned(), session.clone());
        Ok(session)
    }

    /// Makes the user, or gives it a new password. Nobody keeps that: the stacks get trusts.
    async fn log_in(&self, owner_id: &str) -> Result<Session> {
        let password = format!("Aa1-{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        let owner = self.members().await?.get(owner_id);
        // A stack that has been handed back is a stand-in's own.
        let name = owner.map(|it| it.name.clone()).filter(|it| it.starts_with(&self.name_for("")));
        let id =
            self.save_user(&name.unwrap_or_else(|| self.name_for(owner_id)), &password).await?;
        let role_ids = match owner {
            Some(owner) => owner.role_ids.clone(),
            None => {
                let roles = keystone(Method::Get, &["roles"], &[("name", "member")]);
                let roles = send(self.admin, roles).await?;
                items(&roles, "roles").iter().map(|role| text(role, "id").to_owned()).collect()
            }
        };
        for role in &role_ids {
            let path = ["projects", self.project, "users", &id, "roles", role];
            send(self.admin, keystone(Method::Put, &path, &[])).await?;
        }
        let config = CloudConfig {
            credentials: Credentials::Password {
                user: Named::Id(id),
                password: Secret::new(password),
            },
            scope: Some(Scope::Project(Named::Id(self.project.to_owned()))),
            ..self.cloud.clone()
        };
        Ok(self.admin.client().connect(&config).await?)
    }

    async fn save_user(&self, name: &str, password: &str) -> Result<String> {
        let query = [("name", name), ("domain_id", self.domain)];
        let found = send(self.admin, keystone(Method::Get, &["users"], &query)).await?;
        if let Some(id) = items(&found, "users").first().map(|user| text(user, "id")) {
            let change = json!({"user": {"password": password}});
            send(self.admin, with_body(keystone(Method::Patch, &["users", id], &[]), &change))
                .await?;
            tokio::time::sleep(REVOCATION).await;
            return Ok(id.to_owned());
        }
        let user = json!({"user": {
            "name": name,
            "domain_id": self.domain,
            "password": password,
            "description": "Stands in for the owner of stacks that have moved from Heat",
            "options": {"ignore_change_password_upon_first_use": true, "ignore_user_inactivity": true},
        }});
        let made =
            send(self.admin, with_body(keystone(Method::Post, &["users"], &[]), &user)).await?;
        Ok(text(&made["user"], "id").to_owned())
    }

    /// Gives a stand-in the public keys of its owner that a stack names. Nova looks for a server's
    /// key among those of the user who asks. Gives their names.
    pub async fn copy_keys(
        &self,
        owner_id: &str,
        is_named: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>> {
        let stand_in = self.stand_in(owner_id).await?;
        let _alone = self.copying_keys.lock().await;
        if owner_id.is_empty() || self.admin.endpoint("compute")?.is_none() {
            return Ok(Vec::new());
        }
        let keys = |method| Request {
            microversion: Some(KEYS_OF_OTHERS.to_owned()),
            ..Request::new("compute", method, "/os-keypairs")
        };
        let owners =
            Request { query: vec![("user_id".into(), owner_id.into())], ..keys(Method::Get) };
        let (owners, own) =
            (send(self.admin, owners).await?, send(&stand_in, keys(Method::Get)).await?);
        let named = items(&owners, "keypairs").iter().map(|it| &it["keypair"]);
        let named = Vec::from_iter(named.filter(|key| is_named(text(key, "name"))));
        for key in &named {
            let is_there =
                items(&own, "keypairs").iter().any(|it| it["keypair"]["name"] == key["name"]);
            if !is_there {
                let copy = json!({"name": key["name"], "public_key": key["public_key"], "type": key["type"]});
                send(&stand_in, with_body(keys(Method::Post), &json!({"keypair": copy}))).await?;
            }
        }
        Ok(named.iter().map(|key| text(key, "name").to_owned()).collect())
    }

    /// Keeps Heat from deleting the project that a stack's guests log in to, or lets it again.
    pub async fn keep_project(&self, id: &str, is_kept: bool) -> Result<()> {
        let change = json!({"project": {"options": {"immutable": is_kept}}});
        let request = with_body(keystone(Method::Patch, &["projects", id], &[]), &change);
        try_send(self.admin, request).await.map(drop)
    }
}
