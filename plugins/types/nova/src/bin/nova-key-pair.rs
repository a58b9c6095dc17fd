//! `OS::Nova::KeyPair`: a public key that Nova can put into servers.
//!
//! A key pair is addressed by its name and its owner. The host's ledger knows only
//! ids, and would take another user's key for the caller's, so the physical id alone
//! says that the key is the resource's.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use microversions::NOVA;
use planning::Edits;

/// Has `type` and `user_id`, and still generates keys.
const MICROVERSION: &str = "2.10";
/// Takes names with these characters too, but only to import a key.
const WIDER_NAMES: (&str, [char; 2]) = ("2.92", ['.', '@']);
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
    /// The id of its user, who need not be the caller.
    owner: String,
}

impl Key {
    fn of(name: &str, user: Option<&str>) -> Result<Self> {
        let owner = match user {
            None | Some("") => context::user_id(),
            Some(user) if user == context::user_id() => user.to_owned(),
            Some(user) => USER.find(user)?,
        };
        Ok(Self { name: name.to_owned(), owner })
    }

    fn request(&self, method: Method) -> Request {
        let request = Request::new("compute", method, path!("/os-keypairs/{}", self.name));
        request.microversion(MICROVERSION).query("user_id", &self.owner)
    }

    fn get(&self) -> Result<Option<Value>> {
        self.request(Method::Get).fetch()
    }

    fn delete(&self) -> Result<()> {
        self.request(Method::Delete).remove()
    }

    /// The key of the claim to its name.
    fn claim_key(&self) -> String {
        format!("nova:key-pair:{}:{}", self.owner, self.name)
    }

    /// Whether Nova has refused a request because the key pair is not the caller's.
    fn is_withheld(&self, error: &Error) -> bool {
        error.status() == Some(403) && self.owner != context::user_id()
    }

    /// Says that only its owner can `verb` it.
    fn withheld(&self, verb: &str) -> String {
        let Self { name, owner } = self;
        format!(
            "key pair \"{name}\" belongs to user {owner}, and only that user or an administrator \
             can {verb} it"
        )
    }

    /// With the name held and known to be free, a pair that appears is this action's.
    fn lock(&self) -> Result<cloud::Lock> {
        let what = format!("key pair \"{}\"", self.name);
        waiting::turn("compute", &format!("os-keypairs/{}", self.name), &what)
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
        let (wider, characters) = WIDER_NAMES;
        let version = if self.name.contains(characters) { wider } else { MICROVERSION };
        request.microversion(version).json(&json!({"keypair": fields.without_nulls()}))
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
        // Release 0.1.0 noted an owner only if the template named one.
        let owner = context::data::<Option<String>>("owner")?.unwrap_or_else(context::user_id);
        Ok(Some(Key { name, owner }))
    }

    /// The key pair that the properties ask for. Unless they name a user, one that the resource
    /// has under that name will do, whoever is updating the stack.
    fn wanted(&self) -> Result<Option<Key>> {
        let names_no_user = self.user.as_deref().is_none_or(str::is_empty)
            && context::fact("properties").text("user").is_empty();
        match self.made()?.filter(|key| names_no_user && key.name == self.name) {
            Some(key) => Ok(Some(key)),
            None => planning::found(self.key(&self.name)),
        }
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
            None if self.save_private_key => {
                cloud::settle();
                key.delete().map(|()| None)
            }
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
    const SERVICE: &str = "compute";
    const NAMED_BY: &str = "name";
    const CAPABILITIES: &[Capability] = &[
        Capability::route("compute", "POST", "/os-keypairs"),
        Capability::route("compute", "GET DELETE", "/os-keypairs/{ref}"),
        USER.allow("GET", "").privileges(&["identity"]),
        USER.allow("GET", "/{ref}").privileges(&["identity"]),
    ];
    type Attributes = KeyPairAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        for property in ["type", "user"].into_iter().filter(|it| draft.is_given(it)) {
            NOVA.require(MICROVERSION, &format!("\"{property}\""))?;
        }
        let (name, (wider, characters)) = (draft.get("name").text(""), WIDER_NAMES);
        if !name.contains(characters) || context::physical_id().as_deref() == Some(name) {
            return Ok(());
        }
        if draft.is_known("public_key") && draft.get("public_key").text("").is_empty() {
            return Err(Error::invalid(
                "Nova generates no key pair whose name has \".\" or \"@\"; give a \"public_key\"",
            ));
        }
        NOVA.require(wider, "a name with \".\" or \"@\"")
    }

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
        let Some(key) = own else { return Ok(()) };
        let _lock = key.lock()?;
        match key.get() {
            Ok(Some(body)) if holds(&body, &own_public_key()) => key.delete(),
            // Another key under the same name is somebody's own work.
            Ok(_) => Ok(()),
            Err(error) if key.is_withheld(&error) => Err(Error::failed(key.withheld("delete"))),
            Err(error) => Err(error),
        }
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
        let key = if held { pair.made()? } else { pair.wanted()? };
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
        let Some(key) = self.made()? else { return Ok(Observation::gone()) };
        let body = match key.get() {
            Ok(Some(body)) => body,
            Ok(None) => return Ok(Observation::gone()),
            Err(error) if key.is_withheld(&error) => {
                return Ok(Observation::present().outage(key.withheld("check")));
            }
            Err(error) => return Err(error),
        };
        if holds(&body, &own_public_key()) {
            return Ok(Observation::present());
        }
        Ok(Observation::present().problem("another key has taken the key pair's name"))
    }

    fn attribute(&self, _name: &str) -> Result<Value> {
        let Some(key) = self.made()? else { return Ok(Value::Null) };
        match key.get() {
            Err(error) if key.is_withheld(&error) => Ok(Value::Null),
            body => Ok(body?.unwrap_or_default().at("keypair").clone()),
        }
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let key = self.key(&existing.id)?;
        let body = key.request(Method::Get).call()?;
        // In a move from Heat, the caller stands in for its owner, and has only a copy.
        let owner = existing.data["copied_from"].as_str().filter(|_| self.user.is_none());
        let key = Key { owner: owner.map_or(key.owner, str::to_owned), ..key };
        self.outcome(&key, &body, existing.data.text("private_key"))
    }
}
