//! Users, roles and application credentials in the simulator's Keystone, and stacks that show
//! whose rights they run with.

use cresset_sim::{ADMIN, Account, Effect, Fault};
use reqwest::Method;
use serde_json::{Value, json};

use super::Remote;
use crate::harness::{Http, Reply, Server, Site};

/// A second member of the project `demo`, once [`Keystone::add`] has made him.
pub const BOB: Account =
    Account { user: "bob", password: "sim-password", project: "demo", roles: &["member"] };

pub struct Keystone<'a> {
    site: &'a Site,
    admin: Http,
}

impl<'a> Keystone<'a> {
    pub fn of(site: &'a Site) -> Self {
        let variables = site.credentials(&ADMIN);
        let (_, url) = variables.iter().find(|(name, _)| name == "OS_AUTH_URL").unwrap();
        Self { site, admin: Http::new(url, Some(&site.cloud_as(&ADMIN).token)) }
    }

    pub fn add(&self, account: &Account) {
        let user = json!({"user": {"name": account.user, "password": account.password}});
        self.admin.post("/users", &user).ok();
        account.roles.iter().for_each(|role| self.assign(Method::PUT, account, role));
    }

    fn id(&self, collection: &str, name: &str) -> String {
        let found = self.admin.get(&format!("/{collection}?name={name}")).ok();
        found[collection][0]["id"].as_str().unwrap().to_owned()
    }

    /// Gives a role with `PUT`, and takes it away with `DELETE`.
    pub fn assign(&self, method: Method, account: &Account, role: &str) {
        let (user, role) = (self.id("users", account.user), self.id("roles", role));
        let path = format!("/projects/{}/users/{user}/roles/{role}", account.project_id());
        Reply::of(self.admin.request(method, &path)).ok();
    }

    /// Makes an application credential with these fields, and gives its id and secret.
    pub fn credential(&self, account: &Account, mut fields: Value) -> Value {
        fields["name"] = uuid::Uuid::new_v4().to_string().into();
        let user = Http::new(&self.admin.base, Some(&self.site.cloud_as(account).token));
        let path = format!("/users/{}/application_credentials", self.id("users", account.user));
        let made = user.post(&path, &json!({"application_credential": fields})).ok();
        let made = &made["application_credential"];
        json!({"id": made["id"], "secret": made["secret"]})
    }

    /// A client of a server that has logged in with a new application credential.
    pub fn application(&self, server: &Server, account: &Account, fields: Value) -> Http {
        let identity = json!({
            "methods": ["application_credential"],
            "application_credential": self.credential(account, fields),
        });
        let reply = self.admin.post("/auth/tokens", &json!({"auth": {"identity": identity}}));
        Http::new(&server.client(account).base, Some(reply.header("x-subject-token")))
    }

    pub fn end_token(&self, client: &Http) {
        let request = self.admin.request(Method::DELETE, "/auth/tokens");
        Reply::of(request.header("x-subject-token", client.token.as_deref().unwrap())).ok();
    }

    /// The ids of all trusts.
    pub fn trusts(&self) -> Vec<String> {
        let all = self.site.sim().inventory().unwrap();
        all.of("trusts").iter().map(|trust| trust.id.clone()).collect()
    }

    pub fn delete_trust(&self, id: &str) {
        self.admin.delete(&format!("/OS-TRUST/trusts/{id}")).ok();
    }

    /// Disturbs every request about trusts with a method, until the faults are cleared.
    pub fn disturb(&self, method: &str, effect: Effect) {
        self.site.sim().inject(Fault::new(effect).method(method).path("/trusts").always()).unwrap();
    }
}

/// The fields of an application credential that has only the role `member`.
pub fn member_only() -> Value {
    json!({"roles": [{"name": "member"}]})
}

/// A network that only an admin may make.
pub fn shared_network() -> Value {
    json!({"type": "OS::Neutron::Net", "properties": {"shared": true}})
}

pub fn holding(resource: &Value) -> String {
    json!({"heat_template_version": "wallaby", "resources": {"it": resource}}).to_string()
}

/// A group that starts empty, and grows by one at each signal to `grow`.
pub fn scaling(member: &Value) -> String {
    let group = json!({"min_size": 0, "max_size": 9, "resource": member});
    let policy = json!({
        "auto_scaling_group_id": {"get_resource": "fleet"},
        "adjustment_type": "change_in_capacity",
        "scaling_adjustment": 1,
    });
    let resources = json!({
        "fleet": {"type": "OS::Heat::AutoScalingGroup", "properties": group},
        "grow": {"type": "OS::Heat::ScalingPolicy", "properties": policy},
    });
    json!({"heat_template_version": "wallaby", "resources": resources}).to_string()
}

pub fn scaling_volumes() -> String {
    scaling(&json!({"type": "OS::Cinder::Volume", "properties": {"size": 1}}))
}

impl Remote {
    /// The same stack, with another client's token.
    pub(super) fn by(&self, client: &Http) -> Self {
        Self { http: Http::new(&self.http.base, client.token.as_deref()), id: self.id.clone() }
    }

    #[track_caller]
    pub(super) fn update_to(&self, template: &str, status: &str) -> Value {
        self.http.put("", &json!({"template": template})).ok();
        self.reaches(status)
    }

    #[track_caller]
    pub(super) fn remove(&self) {
        self.http.delete("").ok();
        self.reaches("DELETE_COMPLETE");
    }

    pub(super) fn act(&self, action: &str) -> Reply {
        self.http.post("/actions", &json!({action: null}))
    }

    /// Calls the alarm URL of the policy in [`scaling`], with no token.
    #[track_caller]
    pub(super) fn alarm(&self) -> Reply {
        let policy = self.http.get("/resources/grow").ok();
        let url = policy["resource"]["attributes"]["alarm_url"].as_str().unwrap();
        Http::new(url, None).post(url, &json!({}))
    }

    /// The reasons of its events that have a status.
    pub(super) fn reasons(&self, status: &str) -> String {
        let events = self.http.get("/events").ok();
        let events = events["events"].as_array().unwrap().iter();
        let events = events.filter(|event| event["resource_status"] == status);
        Vec::from_iter(events.map(|event| event["resource_status_reason"].to_string())).join("\n")
    }
}
