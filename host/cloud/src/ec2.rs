//! Has Keystone check a request that is signed with a user's EC2 credentials.

use cresset_contract::Method;
use serde_json::{Value, json};

use crate::headers::{self, AUTH_TOKEN, SUBJECT_TOKEN};
use crate::{Error, Secret, Session, Token};

impl Session {
    /// A token of the user who has signed a request. None if Keystone does not know the key, or the
    /// signature is wrong. `signed` has the fields that Keystone's `ec2tokens` takes.
    pub async fn token_of_signer(&self, signed: &Value) -> Result<Option<Token>, Error> {
        let (keystone, body) = (&self.0.keystone, json!({"credentials": signed}).to_string());
        let mut sent = headers::json_headers(true);
        headers::add_secret(&mut sent, AUTH_TOKEN, &self.0.renewal.current().await?)?;
        let response = keystone.call(Method::Post, "ec2tokens", sent, &body, 1).await?;
        match (response.status, headers::header(&response, SUBJECT_TOKEN)) {
            (400..=404, _) => Ok(None),
            (_, secret) => {
                keystone.token(Secret::new(secret.unwrap_or_default()), &response).map(Some)
            }
        }
    }
}
