//! `OS::Nova::KeyPair`: a public key that Nova can put into servers.
//!
//! A key pair is addressed by its name and its owner. The host's ledger knows only
//! ids, and would take another user's key for the caller's, so the physical id alone
//! says that the key is the resource's.

use cresset_sdk::prelude::*;
use planning::Edits;

/// Has `type` and `user_id`, and still generates keys, which 2.92 does not.
const MICROVERSION: &str = "2.10";
/// The type that Nova gives a key pair unless it is told another.
const USUAL_TYPE: &str = "ssh";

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
    fn of(name: &str, user: Option<&str>) -> Result<Self> {
        let owner = match user {
            None | Some("") => None,
            Some(user) if user == context::user_id() => Some(user.to_owned()),
            Some(user) => Some(USER.find(user)?),
        };
        Ok(Self { name: name.to_owned(), owner })
    }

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

    /// The key of the claim to its name.
    fn claim_key(&self) -> String {
        let owner = self.owner.clone().unwrap_or_else(context::user_id);
        format!("nova:key-pair:{owner}:{}", self.name)
    }

    /// With the name held and known to be free, a pair that appears is this action's.
    fn lock(&self) -> Result<cloud::Lock> {
        cloud::lock("compute", &format!("os-keypairs/{}", self.name))
    }

    /// The request that imports a public key, or without one generates a pair.
    fn creation(&self, public_key: Option<&str>, key_type: Option<&str>) -> Request {
        let fields = json!({
            "name": self.name,
            "public_key": public_key,
            "type": key_type,
            "user_id": self.owner,
        });
        let request = Request::new("compute", Method::Post, "/os-keypairs");
        request.microversion(MICROVERSION).json(&json!({"keypair": fields.without_nulls()}))
    }
}

/// Whether the body of a key pair has this public key.
fn holds(body: &Value, public_key: &str) -> bool {
    body.text("/keypair/public_key").trim() == public_key.trim()
}

/// The public key that the resource has made or imported.
fn own_public_key() -> String {
    context::attributes().text("public_key").to_owned()
}

impl KeyPair {
    fn key(&self, name: &str) -> Result<Key> {
        Key::of(name, self.user.as_deref())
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

    /// What tells two pairs of one name apart.
    fn contents(&self) -> String {
        let origin = match self.imported_key() {
            Some(public_key) => public_key.trim(),
            None if self.save_private_key => "generated and saved",
            None => "generated",
        };
        format!("{} {origin}", self.key_type.as_deref().unwrap_or(USUAL_TYPE))
    }

    /// What a create whose answer was lost has left, if that is good enough.
    fn recover(&self, key: &Key) -> Result<Option<Value>> {
        let Some(body) = key.get()? else { return Ok(None) };
        match self.imported_key() {
            Some(ours) => Ok(holds(&body, ours).then_some(body)),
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
    const NAMED_BY: &str = "name";
    const CAPABILITIES: &[Capability] = &[
        Capability::route("compute", "POST", "/os-keypairs"),
        Capability::route("compute", "GET DELETE", "/os-keypairs/{ref}"),
        USER.allow("GET", "").privileges(&["identity"]),
        USER.allow("GET", "/{ref}").privileges(&["identity"]),
    ];
    type Attributes = KeyPairAttributes;

    fn create(&self) -> Result<Outcome> {
        let key = self.key(&self.name)?;
        let _lock = key.lock()?;
        // A pair that is handed over and not moved is one that its user wants made anew.
        if claims::inherited().contains(&key.claim_key()) {
            key.delete()?;
        } else if key.get()?.is_some() {
            let name = &self.name;
            return Err(Error::failed(format!("a key pair named \"{name}\" exists already")));
        }
        let request = key.creation(self.imported_key(), self.key_type.as_deref());
        let body = request.ensure_with(&mut || self.recover(&key))?;
        self.outcome(&key, &body, body.text("/keypair/private_key"))
    }

    fn delete(&self) -> Result<()> {
        let own = self.made()?.filter(|key| !claims::yielded().contains(&key.claim_key()));
        own.map_or(Ok(()), |key| key.delete())
    }

    /// A new pair would lock out whoever has the old private key, so only a real change counts.
    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut edits = Edits::of(plan);
        edits.ignore_if("type", |old, new| {
            Ok(old.as_str().unwrap_or(USUAL_TYPE) == new.as_str().unwrap_or(USUAL_TYPE))
        })?;
        edits.ignore_if("public_key", |old, new| Ok(old.text("").trim() == new.text("").trim()))?;
        edits.ignore_if("save_private_key", |_, _| Ok(self.imported_key().is_some()))?;
        edits.ignore_if("user", |_, new| {
            let wanted = planning::found(Key::of(&self.name, new.as_str()))?;
            let made = self.made()?.map(|key| key.claim_key());
            Ok(wanted.is_some_and(|wanted| Some(wanted.claim_key()) == made))
        })?;
        Ok(edits.verdict::<Self>())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let Some(pair) = draft.complete::<Self>()? else { return Ok(Vec::new()) };
        let key = if held { pair.made()? } else { planning::found(pair.key(&pair.name))? };
        Ok(Vec::from_iter(key.map(|key| Claim::new(key.claim_key(), pair.contents()).whole())))
    }

    /// Nova keeps only the public key, so the same pair can be put back.
    fn prepare_replace(&self) -> Result<()> {
        self.delete()
    }

    fn undo_replace(&self) -> Result<()> {
        let Some(key) = self.made()? else { return Ok(()) };
        let (public_key, _lock) = (own_public_key(), key.lock()?);
        let is_back = || Ok(key.get()?.is_some_and(|body| holds(&body, &public_key)));
        if is_back()? {
            return Ok(());
        } else if claims::inherited().contains(&key.claim_key()) {
            key.delete()?;
        }
        key.creation(Some(&public_key), self.key_type.as_deref()).ensure(is_back)
    }

    fn observe(&self) -> Result<Observation> {
        let Some(body) = self.read()? else { return Ok(Observation::gone()) };
        if holds(&body, &own_public_key()) {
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
