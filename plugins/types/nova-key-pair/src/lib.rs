//! `OS::Nova::KeyPair`: a public key that Nova can put into servers.
//!
//! A key pair is addressed by its name and its owner. The host's ledger knows only
//! ids, and would take another user's key for the caller's, so the physical id alone
//! says that the key is the resource's.

use cresset_sdk::prelude::*;

/// Has `type` and `user_id`, and still generates keys, which 2.92 does not.
const MICROVERSION: &str = "2.10";

const USER: Kind =
    Kind::new("user", "identity", "/users").envelope("user").list_key("users").name_filter("name");

/// A key pair for logging in to servers. Its reference is its name.
#[derive(Properties)]
struct KeyPair {
    /// Its name, which no other key pair of the user may have.
    #[property(length(min = 1, max = 255))]
    name: String,
    /// The public key to import. Without one, a new pair is generated.
    public_key: Option<String>,
    /// Keep a generated private key, for the `private_key` attribute.
    #[property(default = false)]
    save_private_key: bool,
    /// The kind of key. Nova's default is `ssh`.
    #[property(rename = "type", one_of = ["ssh", "x509"])]
    key_type: Option<String>,
    /// The name or id of the user to own it. Only an administrator may name another.
    #[property(custom = "keystone.user")]
    user: Option<String>,
}

#[derive(Attributes)]
struct KeyPairAttributes {
    /// The public key.
    public_key: String,
    /// The private key, if it was generated and saved. Otherwise it is empty.
    #[attribute(sensitive)]
    private_key: String,
    /// All that Nova says of the key pair.
    #[attribute(live)]
    show: Object,
}

/// A key pair in Nova, which need not exist.
struct Key {
    name: String,
    owner: Option<String>,
}

impl Key {
    fn request(&self, method: Method) -> Request {
        let request = Request::new("compute", method, path!("/os-keypairs/{}", self.name));
        let request = request.microversion(MICROVERSION);
        self.owner.iter().fold(request, |request, owner| request.query("user_id", owner))
    }

    fn get(&self) -> Result<Option<Value>> {
        self.request(Method::Get).fetch()
    }

    fn delete(&self) -> Result<()> {
        self.request(Method::Delete).remove()
    }
}

impl KeyPair {
    fn key(&self, name: &str) -> Result<Key> {
        let owner = match self.user.as_deref() {
            None | Some("") => None,
            Some(user) if user == context::user_id() => Some(user.to_owned()),
            Some(user) => Some(USER.find(user)?),
        };
        Ok(Key { name: name.to_owned(), owner })
    }

    /// The resource's key pair, once it has one.
    fn made(&self) -> Result<Option<Key>> {
        let Some(name) = context::physical_id() else { return Ok(None) };
        Ok(Some(Key { name, owner: context::data("owner")? }))
    }

    fn read(&self) -> Result<Option<Value>> {
        self.made()?.map_or(Ok(None), |key| key.get())
    }

    fn imported_key(&self) -> Option<&str> {
        self.public_key.as_deref().filter(|key| !key.is_empty())
    }

    /// What a create whose answer was lost has left, if that is good enough.
    fn recover(&self, key: &Key) -> Result<Option<Value>> {
        let Some(body) = key.get()? else { return Ok(None) };
        match self.imported_key() {
            Some(ours) => {
                Ok((body.text("/keypair/public_key").trim() == ours.trim()).then_some(body))
            }
            // The private key was in the answer, so the pair is of no use.
            None if self.save_private_key => key.delete().map(|()| None),
            None => Ok(Some(body)),
        }
    }

    fn outcome(&self, key: &Key, body: &Value, private_key: &str) -> Result<Outcome> {
        let private_key = if self.save_private_key { private_key } else { "" };
        context::set_data("owner", key.owner.clone())?;
        context::set_physical_id(&key.name)?;
        let public_key: String =
            body.read("/keypair/public_key").map_err(|it| it.context("Nova's answer"))?;
        if !private_key.is_empty() {
            // An export of the stack carries it from here.
            context::set_data("private_key", private_key)?;
        }
        Ok(Outcome::new().attributes(&KeyPairAttributes {
            public_key: self.imported_key().unwrap_or(&public_key).to_owned(),
            private_key: private_key.to_owned(),
            show: Object::new(),
        }))
    }
}

#[resource]
impl Resource for KeyPair {
    const NAME: &str = "OS::Nova::KeyPair";
    const CAPABILITIES: &[Capability] = &[
        Capability::route("compute", "POST", "/os-keypairs"),
        Capability::route("compute", "GET DELETE", "/os-keypairs/{ref}"),
        USER.allow("GET", "").privileges(&["identity"]),
        USER.allow("GET", "/{ref}").privileges(&["identity"]),
    ];
    type Attributes = KeyPairAttributes;

    fn create(&self) -> Result<Outcome> {
        let key = self.key(&self.name)?;
        // With the name held and known to be free, a pair that appears is this request's.
        let _lock = cloud::lock("compute", &format!("os-keypairs/{}", self.name))?;
        if key.get()?.is_some() {
            return Err(Error::failed(format!(
                "a key pair named \"{}\" exists already",
                self.name
            )));
        }
        let fields = json!({
            "name": self.name,
            "public_key": self.imported_key(),
            "type": self.key_type,
            "user_id": key.owner,
        });
        let body = Request::new("compute", Method::Post, "/os-keypairs")
            .microversion(MICROVERSION)
            .json(&json!({"keypair": fields.without_nulls()}))
            .ensure_with(&mut || self.recover(&key))?;
        self.outcome(&key, &body, body.text("/keypair/private_key"))
    }

    fn delete(&self) -> Result<()> {
        self.made()?.map_or(Ok(()), |key| key.delete())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut verdict = plan.proposal.clone();
        let may_keep_name = !plan.new.is_known("name") || !plan.changes("name");
        if verdict.change == Change::Replace && may_keep_name {
            verdict.change = Change::ReplaceDeleteFirst;
            verdict = verdict.reason("two key pairs cannot have one name");
        }
        Ok(verdict)
    }

    fn observe(&self) -> Result<Observation> {
        let Some(body) = self.read()? else { return Ok(Observation::gone()) };
        let stored = context::attributes();
        if body.text("/keypair/public_key").trim() == stored.text("public_key").trim() {
            return Ok(Observation::present());
        }
        Ok(Observation::present().problem("another key has taken the key pair's name"))
    }

    fn attribute(&self, _name: &str) -> Result<Value> {
        Ok(self.read()?.unwrap_or_default().at("keypair").clone())
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let key = self.key(&existing.id)?;
        let body = key.request(Method::Get).call()?;
        self.outcome(&key, &body, existing.data.text("private_key"))
    }
}
