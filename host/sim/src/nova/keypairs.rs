//! Key pairs, which belong to users and not to projects.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ed25519_dalek::SigningKey;
use md5::Md5;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha1::{Digest, Sha1};

use crate::state::{Db, Record, key};
use crate::time::Time;
use crate::wire::schema::{Field, LONG_TEXT, Shape, WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const ALGORITHM: &str = "ssh-ed25519";
const FIELDS: &[Field] = &[
    required("name", WORD),
    optional("public_key", LONG_TEXT).before(92),
    required("public_key", LONG_TEXT).since(92),
    optional("type", Shape::Choice(&["ssh", "x509"])).since(2),
    optional("user_id", WORD).since(10),
];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Keypair {
    /// `USER/NAME`
    pub id: String,
    pub name: String,
    pub user: String,
    kind: String,
    public_key: String,
    fingerprint: String,
    created: Time,
}

impl Record for Keypair {
    const TABLE: &'static str = "key pairs";

    fn id(&self) -> &str {
        &self.id
    }

    fn keys(&self) -> Vec<String> {
        vec![key("user", &self.user)]
    }
}

impl Keypair {
    pub fn named(db: &Db, user: &str, name: &str) -> Option<Arc<Self>> {
        db.get(&format!("{user}/{name}"))
    }

    /// A well-formed public key whose private half nobody has.
    pub fn orphan_public_key() -> String {
        format!(
            "{ALGORITHM} {}",
            STANDARD.encode(fields(&[ALGORITHM.as_bytes(), &rand::random::<[u8; 32]>()]))
        )
    }

    fn view(&self, call: &Call) -> Value {
        let mut view = json!({"name": self.name, "public_key": self.public_key, "fingerprint": self.fingerprint});
        if call.version >= 2 {
            view["type"] = self.kind.as_str().into();
        }
        view
    }
}

fn owner<'a>(call: &'a Call, named: Option<&'a str>) -> Result<&'a str, Refusal> {
    let user = named.filter(|_| call.version >= 10).unwrap_or(&call.caller.user);
    if user != call.caller.user {
        call.caller.require_admin("os_compute_api:os-keypairs")?;
    }
    Ok(user)
}

pub(super) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    let user = owner(call, call.param("user_id"))?;
    let find = |name| {
        Keypair::named(db, user, name)
            .ok_or_else(|| Refusal::not_found(format!("Keypair {name} not found for user {user}")))
    };
    match (call.method.as_str(), path) {
        ("GET", []) => {
            let pairs = db.find::<Keypair>("user", user);
            Ok(Reply::wrapped(
                200,
                "keypairs",
                Value::from_iter(pairs.iter().map(|pair| json!({"keypair": pair.view(call)}))),
            ))
        }
        ("GET", [name]) => {
            let pair = find(name)?;
            let mut view = pair.view(call);
            view.merge(json!({"id": db.serial::<Keypair>(&pair.id), "user_id": user, "created_at": pair.created.naive()}));
            view.merge(json!({"updated_at": null, "deleted": false, "deleted_at": null}));
            Ok(Reply::wrapped(200, "keypair", view))
        }
        ("POST", []) => create(db, call),
        ("DELETE", [name]) => {
            db.remove::<Keypair>(&find(name)?.id);
            Ok(Reply::empty(if call.version >= 2 { 204 } else { 202 }))
        }
        _ => Err(Refusal::no_route()),
    }
}

fn create(db: &mut Db, call: &Call) -> Answer {
    let body = call.unwrap("keypair", FIELDS)?;
    let (user, name, kind) = (
        owner(call, body.text("user_id"))?,
        body.string("name"),
        body.text("type").unwrap_or("ssh"),
    );
    let invalid = |problem| Refusal::bad_request(format!("Keypair data is invalid: {problem}"));
    let punctuation = if call.version >= 92 { "-_ @." } else { "-_ " };
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c)) {
        return Err(invalid("Keypair name contains unsafe characters"));
    }
    let (public_key, private_key) = match body.read("public_key") {
        Some(given) => (given, None),
        None if kind == "ssh" => generate(),
        None => return Err(invalid("the simulated cloud generates no certificates")),
    };
    let fingerprint =
        fingerprint(kind, &public_key).ok_or_else(|| invalid("failed to generate fingerprint"))?;
    if Keypair::named(db, user, &name).is_some() {
        return Err(Refusal::conflict(format!("Key pair '{name}' already exists.")));
    }
    let id = format!("{user}/{name}");
    let pair = db.put(Keypair {
        id,
        name,
        user: user.into(),
        kind: kind.into(),
        public_key,
        fingerprint,
        created: db.now,
    });
    let mut view = pair.view(call);
    view["user_id"] = user.into();
    if let Some(private_key) = private_key {
        view["private_key"] = private_key.into();
    }
    Ok(Reply::wrapped(if call.version >= 2 { 201 } else { 200 }, "keypair", view))
}

fn fingerprint(kind: &str, public_key: &str) -> Option<String> {
    let digest = if kind == "ssh" {
        let mut words = public_key.split_whitespace();
        let (algorithm, blob) = (words.next()?, STANDARD.decode(words.next()?).ok()?);
        blob.starts_with(&fields(&[algorithm.as_bytes()])).then(|| Md5::digest(&blob).to_vec())?
    } else {
        let body = public_key
            .trim()
            .strip_prefix("-----BEGIN CERTIFICATE-----")?
            .strip_suffix("-----END CERTIFICATE-----")?;
        Sha1::digest(STANDARD.decode(body.split_whitespace().collect::<String>()).ok()?).to_vec()
    };
    Some(digest.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":"))
}

/// SSH's encoding of strings: each after its length.
fn fields(strings: &[&[u8]]) -> Vec<u8> {
    strings
        .iter()
        .flat_map(|string| {
            (string.len() as u32).to_be_bytes().into_iter().chain(string.iter().copied())
        })
        .collect()
}

/// A real pair in OpenSSH's formats. It is Ed25519, where Nova's would be RSA.
fn generate() -> (String, Option<String>) {
    let key = SigningKey::from_bytes(&rand::random());
    let public = fields(&[ALGORITHM.as_bytes(), key.verifying_key().as_bytes()]);
    let check_numbers = [0; 8];
    let mut secret =
        [&check_numbers[..], &public, &fields(&[&key.to_keypair_bytes(), b""])].concat();
    secret.extend((1..).take(secret.len().next_multiple_of(8) - secret.len()));
    let (no_cipher, one_key) = (fields(&[b"none", b"none", b""]), 1_u32.to_be_bytes());
    let file = STANDARD.encode(
        [&b"openssh-key-v1\0"[..], &no_cipher, &one_key, &fields(&[&public, &secret])].concat(),
    );
    let lines: Vec<_> = file.as_bytes().chunks(70).map(String::from_utf8_lossy).collect();
    let private = format!(
        "-----BEGIN OPENSSH PRIVATE KEY-----\n{}\n-----END OPENSSH PRIVATE KEY-----\n",
        lines.join("\n")
    );
    (format!("{ALGORITHM} {} Generated-by-Nova", STANDARD.encode(public)), Some(private))
}
