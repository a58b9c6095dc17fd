//! Signs a request to a named endpoint.

use std::time::SystemTime;

use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::{Auth, Credential, NamedEndpoint};
use crate::headers::add_secret;
use crate::transport::Outgoing;
use crate::{Client, Error, Secret};

/// The value of an `Authorization` header for HTTP Basic.
pub(super) fn basic(user: &str, password: &str) -> Secret {
    Secret::new(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
}

impl Client {
    /// Adds the headers that sign a request. Gives the secrets that its answer must not repeat.
    /// `refused` are those of an earlier try that got a 401.
    pub(crate) async fn sign(
        &self,
        (endpoint, credential): (&NamedEndpoint, &Credential),
        request: &mut Outgoing<'_>,
        refused: &[Secret],
    ) -> Result<Vec<Secret>, Error> {
        let Some(secret) = &credential.secret else { return Ok(Vec::new()) };
        let user = credential.user.as_deref().unwrap_or_default();
        let mut secrets = Vec::from_iter(credential.session_token.clone());
        match endpoint.auth.unwrap_or(Auth::Header) {
            Auth::Certificate => {}
            Auth::Header => add_secret(&mut request.headers, &endpoint.header, secret)?,
            Auth::Basic => {
                let login = basic(user, secret.expose());
                add_secret(&mut request.headers, &endpoint.header, &login)?;
                secrets.push(login);
            }
            Auth::Oauth2 => {
                let token = self.bearer_token(endpoint, credential, refused).await?;
                let bearer = Secret::new(format!("Bearer {}", token.expose()));
                add_secret(&mut request.headers, &endpoint.header, &bearer)?;
                secrets.push(token);
            }
            Auth::Sigv4 => {
                let token = credential.session_token.as_ref().map(|it| it.expose().to_owned());
                let keys =
                    aws_credential_types::Credentials::new(user, secret.expose(), token, None, "");
                secrets.push(sign_v4(endpoint, keys, request)?);
            }
        }
        secrets.push(secret.clone());
        Ok(secrets)
    }
}

/// Gives the signature, with which the same request could be sent again.
fn sign_v4(
    endpoint: &NamedEndpoint,
    keys: aws_credential_types::Credentials,
    request: &mut Outgoing<'_>,
) -> Result<Secret, Error> {
    let unsignable = |error: &dyn std::fmt::Display| Error::Config(format!("cannot sign: {error}"));
    let (identity, name) = (keys.into(), endpoint.signing_name.as_deref().unwrap_or_default());
    let mut settings = SigningSettings::default();
    if name == "s3" {
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
    }
    let parameters = SigningParams::builder()
        .identity(&identity)
        .region(endpoint.region.as_deref().unwrap_or_default())
        .name(name)
        .time(SystemTime::now())
        .settings(settings)
        .build()
        .map_err(|error| unsignable(&error))?;
    let headers = request.headers.iter();
    let headers = headers.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let (method, body) = (request.method.as_str(), SignableBody::Bytes(request.body));
    let signed = SignableRequest::new(method, request.url.as_str(), headers, body)
        .and_then(|signable| sign(signable, &parameters.into()));
    let (instructions, signature) = signed.map_err(|error| unsignable(&error))?.into_parts();
    for (name, value) in instructions.headers() {
        add_secret(&mut request.headers, name, &Secret::new(value))?;
    }
    Ok(Secret::new(signature))
}
