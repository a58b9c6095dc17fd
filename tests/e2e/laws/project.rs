//! A project of its own on a real cloud, furnished like the simulator's. Stories in different
//! projects can use the same names and addresses at once.

use anyhow::{Context, Result};
use cresset_cloud::{Client, CloudConfig, Session};
use cresset_contract::Method;
use serde_json::{Value, json};

use super::venue::send;

const PUBLIC_KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB";

pub struct Project {
    pub name: String,
    /// Of its one user, who is a member.
    pub session: Session,
    admin: Session,
    /// The requests that take it away, to be sent last first.
    undo: Vec<(&'static str, Method, String, Value)>,
}

/// Logs in with the `OS_*` variables, which must be an administrator's.
pub async fn administrator() -> Result<Session> {
    let config = CloudConfig::discover(None)?;
    let config = config.context("first run: eval \"$(openstack-lab env admin)\"")?;
    Ok(Client::new(Default::default()).connect(&config).await?)
}

impl Project {
    pub async fn open(admin: &Session) -> Result<Self> {
        let name = format!("laws-{}", uuid::Uuid::new_v4().simple());
        let password = uuid::Uuid::new_v4().to_string();
        let project =
            make(admin, "identity", "project", json!({"name": name, "domain_id": "default"})).await;
        let project = project.context("the OS_* variables must be an administrator's")?;
        let user = json!({"name": name, "password": password, "domain_id": "default"});
        let user = make(admin, "identity", "user", user).await?;
        let role = id_by_name(admin, "identity", "roles", "member").await?;
        let grant = format!("/projects/{project}/users/{user}/roles/{role}");
        send(admin, "identity", Method::Put, &grant, &Value::Null).await?;

        let login = CloudConfig::password(admin.auth_url().as_str(), &name, password, &name);
        let session = admin.client().connect(&login).await?;
        let mut opened = Self { name, session, admin: admin.clone(), undo: Vec::new() };
        opened.delete_later("identity", format!("/projects/{project}"));
        opened.delete_later("identity", format!("/users/{user}"));
        opened.furnish().await?;
        Ok(opened)
    }

    async fn furnish(&mut self) -> Result<()> {
        let session = &self.session.clone();
        let pair = json!({"keypair": {"name": "key", "public_key": PUBLIC_KEY}});
        send(session, "compute", Method::Post, "/os-keypairs", &pair).await?;
        self.delete_later("compute", "/os-keypairs/key".to_owned());

        let network = make(session, "network", "network", json!({"name": "private"})).await?;
        // Neutron makes the default group with a project's first network.
        let group = id_by_name(session, "network", "security-groups", "default").await?;
        self.delete_later("network", format!("/security-groups/{group}"));
        self.delete_later("network", format!("/networks/{network}"));
        // Neutron allocates at random, so its pool keeps clear of the addresses that stories state.
        let subnet = json!({
            "name": "private-subnet",
            "network_id": network,
            "ip_version": 4,
            "cidr": "10.0.0.0/24",
            "allocation_pools": [{"start": "10.0.0.100", "end": "10.0.0.199"}],
        });
        let interface = json!({"subnet_id": make(session, "network", "subnet", subnet).await?});
        let public = id_by_name(session, "network", "networks", "public").await?;
        let router =
            json!({"name": "private-router", "external_gateway_info": {"network_id": public}});
        let router = format!("/routers/{}", make(session, "network", "router", router).await?);
        self.delete_later("network", router.clone());
        send(
            session,
            "network",
            Method::Put,
            &format!("{router}/add_router_interface"),
            &interface,
        )
        .await?;
        self.undo.push((
            "network",
            Method::Put,
            format!("{router}/remove_router_interface"),
            interface,
        ));
        Ok(())
    }

    fn delete_later(&mut self, service: &'static str, path: String) {
        self.undo.push((service, Method::Delete, path, Value::Null));
    }

    pub async fn close(self) -> Result<()> {
        for (service, method, path, body) in self.undo.iter().rev() {
            // A key pair is its user's, and only an administrator deletes a default security group.
            let session = if *service == "compute" { &self.session } else { &self.admin };
            send(session, service, *method, path, body).await?;
        }
        Ok(())
    }
}

async fn make(session: &Session, service: &str, kind: &str, fields: Value) -> Result<String> {
    let made =
        send(session, service, Method::Post, &format!("/{kind}s"), &json!({kind: fields})).await?;
    Ok(made[kind]["id"].as_str().context("the answer has no id")?.to_owned())
}

async fn id_by_name(session: &Session, service: &str, kinds: &str, name: &str) -> Result<String> {
    let list = send(session, service, Method::Get, &format!("/{kinds}"), &Value::Null).await?;
    let mut all = list[kinds.replace('-', "_")].as_array().into_iter().flatten();
    let id = all.find(|it| it["name"] == name).and_then(|it| it["id"].as_str());
    Ok(id.with_context(|| format!("none of the {kinds} is named {name}"))?.to_owned())
}
