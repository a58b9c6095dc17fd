//! Requests to whichever process has the local store open.
//!
//! That is this one if it came first. Otherwise it is another, which may end at any moment: the
//! request is then sent again to the next holder, which is often this process.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use bytes::Bytes;
use cresset_engine::Tenant;
use cresset_sim::Sim;
use http::{HeaderValue, header};
use tokio::sync::{Mutex, OnceCell};

use super::{Refusal, Request, Response};
use crate::cloud::{self, Choice, Target};
use crate::local::{HANDOVER_HEADER, Reach, SIMULATED, Setup};

/// Each try but the first means that another holder has ended.
const MAX_TRIES: usize = 500;

pub struct Local {
    setup: Setup,
    choice: Choice,
    cloud_header: OnceCell<HeaderValue>,
    /// Where the holder is to take guests' signals.
    listen: Option<SocketAddr>,
    reach: Mutex<Option<Arc<Reach>>>,
}

/// None if the holder ended, or is ending, without having answered.
async fn ask(reach: &Reach, request: Request) -> Result<Option<Response>> {
    Ok(reach
        .send(request)
        .await?
        .filter(|response| !response.headers().contains_key(HANDOVER_HEADER)))
}

impl Local {
    pub fn new(setup: Setup, choice: Choice, listen: Option<SocketAddr>) -> Self {
        Self { setup, choice, cloud_header: OnceCell::new(), listen, reach: Mutex::default() }
    }

    async fn cloud_header(&self) -> Result<HeaderValue> {
        match self.choice.target(&self.setup.home)? {
            Target::Real(config) => return Ok(cresset_api::cloud_header(&config)),
            Target::Fallback => self.allow_fallback().await?,
            Target::Simulator => {}
        }
        cloud::announce_simulator(&self.setup.config);
        Ok(HeaderValue::from_static(SIMULATED))
    }

    /// Fails if the home holds a stack of a real cloud, whose credentials were then forgotten.
    pub async fn allow_fallback(&self) -> Result<()> {
        let answer =
            self.deliver(http::Request::get("/holder/tenants").body(Bytes::new())?).await?;
        if !answer.status().is_success() {
            bail!(Refusal::of(&answer));
        }
        let tenants: Vec<Tenant> = serde_json::from_slice(answer.body())?;
        match tenants.iter().find(|tenant| !Sim::is_identity(&tenant.cloud)) {
            Some(Tenant { cloud, .. }) => Err(cloud::refusal(format_args!(
                "no credentials are set, though {} holds stacks of the cloud {cloud}",
                self.setup.home.display()
            ))),
            None => Ok(()),
        }
    }

    pub(super) async fn exchange(
        &self,
        mut request: Request,
        needs_cloud: bool,
    ) -> Result<Response> {
        if needs_cloud {
            let cloud = self.cloud_header.get_or_try_init(|| self.cloud_header()).await?;
            request.headers_mut().insert(cresset_api::CLOUD_HEADER, cloud.clone());
        }
        self.deliver(request).await
    }

    async fn deliver(&self, mut request: Request) -> Result<Response> {
        request.headers_mut().insert(header::HOST, HeaderValue::from_static("localhost"));
        for _ in 0..MAX_TRIES {
            if let Some(reach) = self.reach().await?
                && let Some(response) = ask(&reach, request.clone()).await?
            {
                return Ok(response);
            }
            self.reach.lock().await.take_if(|reach| matches!(**reach, Reach::Other(_)));
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        bail!("the process that has {} open takes no requests", self.setup.home.display())
    }

    /// None if the holder that was found has already gone.
    async fn reach(&self) -> Result<Option<Arc<Reach>>> {
        let mut slot = self.reach.lock().await;
        if let Some(reach) = slot.as_ref() {
            return Ok(Some(reach.clone()));
        }
        let reach = slot.insert(Arc::new(Reach::find(&self.setup).await?)).clone();
        let Some(address) = self.listen else { return Ok(Some(reach)) };
        let request = http::Request::post("/holder/listen").header(header::HOST, "localhost");
        match ask(&reach, request.body(address.to_string().into())?).await? {
            Some(response) if !response.status().is_success() => Err(Refusal::of(&response).into()),
            answer => Ok(answer.map(|_| reach)),
        }
    }

    pub(super) async fn is_alone(&self) -> bool {
        self.setup.config.store.url.is_none() && self.is_in_process().await
    }

    pub(super) async fn is_in_process(&self) -> bool {
        matches!(self.reach.lock().await.as_deref(), Some(Reach::Own(_)))
    }

    pub async fn shut_down(&self) {
        if let Some(Reach::Own(holder)) = self.reach.lock().await.as_deref() {
            holder.shut_down().await;
        }
    }
}
