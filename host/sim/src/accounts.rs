//! The users that every simulated cloud starts with.

use crate::ids;

/// The only region.
pub const REGION: &str = "RegionOne";

/// The name of the domain that holds the seeded users and projects.
pub const DOMAIN: &str = "Default";

/// A seeded user, with the project in which it has its roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Account {
    /// The user's name.
    pub user: &'static str,
    /// Its password, which is no secret.
    pub password: &'static str,
    /// The project's name.
    pub project: &'static str,
    /// The roles given to it there. `admin` implies `member`, and `member` implies `reader`.
    pub roles: &'static [&'static str],
}

/// A member of the project `demo`.
pub const DEMO: Account = Account::new("demo", "demo", &["member"]);
/// A member of the project `alt`.
pub const ALT: Account = Account::new("alt", "alt", &["member"]);
/// The cloud's administrator.
pub const ADMIN: Account = Account::new("admin", "admin", &["admin"]);
/// May only read, in the project `demo`.
pub const READER: Account = Account::new("reader", "demo", &["reader"]);
/// The orchestrator's service user, and the trustee of its trusts.
pub const SERVICE: Account = Account::new("heat", "service", &["admin", "service"]);
/// Every seeded account.
pub const ACCOUNTS: [Account; 5] = [DEMO, ALT, ADMIN, READER, SERVICE];

impl Account {
    const fn new(
        user: &'static str,
        project: &'static str,
        roles: &'static [&'static str],
    ) -> Self {
        Self { user, password: "sim-password", project, roles }
    }

    /// The user's id, which is the same in every simulated cloud.
    pub fn user_id(&self) -> String {
        ids::stable_hex("user", self.user)
    }

    /// The project's id, which is the same in every simulated cloud.
    pub fn project_id(&self) -> String {
        ids::stable_hex("project", self.project)
    }
}
