//! An instance's databases and users. It takes away only those that the template has named.

use cresset_sdk::prelude::*;

use crate::server::INSTANCE;

const DATABASE: Kind = INSTANCE.child("database", "/databases").id_field("name");
const USER: Kind = INSTANCE.child("user", "/users").id_field("name");

pub const CAPABILITIES: Capability = Capability::all(&[
    INSTANCE.allow("GET POST", "/{own:instance}/databases"),
    INSTANCE.allow("DELETE", "/{own:instance}/databases/*"),
    INSTANCE.allow("GET POST PUT", "/{own:instance}/users"),
    INSTANCE.allow("DELETE", "/{own:instance}/users/*"),
    INSTANCE.allow("PUT", "/{own:instance}/users/*/databases"),
    INSTANCE.allow("DELETE", "/{own:instance}/users/*/databases/*"),
    DATABASE.declare(),
    USER.declare(),
]);

/// Private data: the databases and the users, as `NAME@HOST`, that the template has asked for.
const OWN_DATABASES: &str = "databases";
const OWN_USERS: &str = "users";
/// How long the agent in an instance may take over what Trove has passed on to it.
const PATIENCE: Duration = Duration::from_secs(120);

/// One of them.
#[derive(Properties)]
pub struct Database {
    /// Its name.
    #[property(
        length(max = 64),
        pattern = "[a-zA-Z0-9_\\-]+[a-zA-Z0-9_@?#\\s\\-]*[a-zA-Z0-9_\\-]+"
    )]
    name: String,
    /// The character set that it is made with.
    #[property(default = "utf8")]
    character_set: String,
    /// The collation that it is made with.
    #[property(default = "utf8_general_ci")]
    collate: String,
}

/// One of them.
#[derive(Properties)]
pub struct User {
    /// The user's name.
    #[property(
        length(max = 16),
        pattern = "[a-zA-Z0-9_]+[a-zA-Z0-9_@?#\\s]*[a-zA-Z0-9_]+",
        update_allowed
    )]
    name: String,
    /// The password.
    #[property(update_allowed, sensitive)]
    password: String,
    /// Where the user may connect from.
    #[property(default = "%", update_allowed)]
    host: String,
    /// The databases that the user may use.
    #[property(required, length(min = 1), update_allowed)]
    databases: Vec<String>,
}

impl User {
    fn address(&self) -> String {
        format!("{}@{}", self.name, self.host)
    }
}

/// Refuses a user of a database that the template does not have.
pub fn validate(draft: &Draft) -> Result<()> {
    let Some(databases) = draft.known::<Vec<Database>>("databases")? else { return Ok(()) };
    let named = draft.get("users").items("").iter().flat_map(|user| user.items("databases"));
    match named.filter_map(Value::as_str).find(|name| databases.iter().all(|it| it.name != *name)) {
        Some(name) => Err(Error::invalid(format!("users: {name:?} is not among the databases"))),
        None => Ok(()),
    }
}

/// A database that the new properties lack, or may.
pub fn dropped<'a>(old: &'a [Database], new: &Draft) -> Option<&'a str> {
    let stays = |name: &&str| new.get("databases").items("").iter().any(|it| it["name"] == *name);
    old.iter().map(|database| &*database.name).find(|name| !stays(name))
}

/// A database that the new properties give another character set or collation.
pub fn recoded<'a>(old: &'a [Database], new: &Draft) -> Result<Option<&'a str>> {
    let new = new.known::<Vec<Database>>("databases")?.unwrap_or_default();
    let differs = |old: &&Database| {
        new.iter().any(|it| it.name == old.name && it.to_value() != old.to_value())
    };
    Ok(old.iter().find(differs).map(|database| &*database.name))
}

fn names(list: &[Value]) -> Vec<String> {
    list.iter().map(|item| item.text("name").to_owned()).collect()
}

fn live_databases(instance: &Handle) -> Result<Vec<String>> {
    Ok(names(&instance.children(&DATABASE).list(&[])?))
}

/// The databases of the user with this address, if there is such a user.
fn grants(instance: &Handle, address: &str) -> Result<Option<Vec<String>>> {
    let users = instance.children(&USER).list(&[])?;
    let user =
        users.iter().find(|it| format!("{}@{}", it.text("name"), it.text("host")) == address);
    Ok(user.map(|user| names(user.items("databases"))))
}

/// Sends a request unless its effect shows, and waits until it does.
fn bring_about(request: &Request, is_so: impl Fn() -> Result<bool>) -> Result<()> {
    if is_so()? {
        return Ok(());
    }
    request.ensure(&is_so)?;
    let (mut waited, mut attempt) = (Duration::ZERO, 0);
    while !is_so()? {
        if waited > PATIENCE {
            return Err(Error::failed("the instance has not made a change that Trove accepted"));
        }
        (waited, attempt) = (waited + cloud::pause(attempt)?, attempt + 1);
    }
    Ok(())
}

/// Counts these among its own.
pub fn adopt(databases: &[Database], users: &[User]) -> Result<()> {
    let note = |key, new: Vec<String>| {
        let mut all: Vec<String> = context::data(key)?;
        all.retain(|name| !new.contains(name));
        context::set_data(key, [all, new].concat())
    };
    note(OWN_DATABASES, databases.iter().map(|it| it.name.clone()).collect())?;
    note(OWN_USERS, users.iter().map(User::address).collect())
}

/// Gives an instance these databases and users. No password can be read, so the caller says
/// whether those are to be set.
pub fn settle(
    instance: &Handle,
    databases: &[Database],
    users: &[User],
    sets_passwords: bool,
) -> Result<()> {
    adopt(databases, users)?;
    for database in databases {
        let request = instance
            .request(Method::Post, "/databases")
            .json(&json!({"databases": [database.to_value()]}));
        bring_about(&request, || Ok(live_databases(instance)?.contains(&database.name)))?;
    }
    users.iter().try_for_each(|user| settle_user(instance, user, sets_passwords))?;

    let addresses = Vec::from_iter(users.iter().map(User::address));
    for old in context::data::<Vec<String>>(OWN_USERS)?.iter().filter(|it| !addresses.contains(it))
    {
        let request = instance.request(Method::Delete, path!("/users/{}", old));
        bring_about(&request, || Ok(grants(instance, old)?.is_none()))?;
    }
    context::set_data(OWN_USERS, addresses)?;
    let wanted = Vec::from_iter(databases.iter().map(|it| it.name.clone()));
    for old in context::data::<Vec<String>>(OWN_DATABASES)?.iter().filter(|it| !wanted.contains(it))
    {
        let request = instance.request(Method::Delete, path!("/databases/{}", old));
        bring_about(&request, || Ok(!live_databases(instance)?.contains(old)))?;
    }
    context::set_data(OWN_DATABASES, wanted)
}

fn settle_user(instance: &Handle, user: &User, sets_password: bool) -> Result<()> {
    let address = user.address();
    let login =
        json!({"users": [{"name": user.name, "host": user.host, "password": user.password}]});
    if sets_password && grants(instance, &address)?.is_some() {
        instance.request(Method::Put, "/users").json(&login).repeatable()?;
    }
    let request = instance.request(Method::Post, "/users").json(&login);
    bring_about(&request, || Ok(grants(instance, &address)?.is_some()))?;

    let has = |name: &String| Ok(grants(instance, &address)?.unwrap_or_default().contains(name));
    for name in &user.databases {
        let request = instance.request(Method::Put, path!("/users/{}/databases", address));
        bring_about(&request.json(&json!({"databases": [{"name": name}]})), || has(name))?;
    }
    for name in
        grants(instance, &address)?.iter().flatten().filter(|it| !user.databases.contains(it))
    {
        let request =
            instance.request(Method::Delete, path!("/users/{}/databases/{}", address, name));
        bring_about(&request, || has(name).map(|has: bool| !has))?;
    }
    Ok(())
}

/// Reports the databases and the users that are as the template says, if some are not.
pub fn compare(
    instance: &Handle,
    databases: &[Database],
    users: &[User],
    drift: &mut Drift,
) -> Result<()> {
    let live = live_databases(instance)?;
    let present = Vec::from_iter(
        databases.iter().filter(|it| live.contains(&it.name)).map(Property::to_value),
    );
    if present.len() < databases.len() {
        drift.report("databases", present);
    }
    let mut sound = Vec::new();
    for user in users {
        let live = grants(instance, &user.address())?;
        if live.is_some_and(|live| rest::satisfies(&live.into(), &user.databases.to_value())) {
            sound.push(user.to_value());
        }
    }
    if sound.len() < users.len() {
        drift.report("users", sound);
    }
    Ok(())
}
