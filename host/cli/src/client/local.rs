//! Requests to whichever process has the local store open.
//!
//! That is this one if it came first. Otherwise it is another, which may end at any moment: the
//! request is then sent again to the next holder, which is often this process.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, bail};
use http::{HeaderValue, header};
use tokio::sync::Mutex;

use super::{Refusal, Request, Response};
use crate::cloud::{self, Choice};
use crate::local::{HANDOVER_HEADER, Reach, SIMULATED, Setup};

/// Each try but the first means that another holder has ended.
const MAX_TRIES: usize = 500;

pub struct Local {
    setup: Setup,
    choice: Choice,
    cloud_header: OnceLock<HeaderValue>,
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
        Self { setup, choice, cloud_header: OnceLock::new(), listen, reach: Mutex::default() }
    }

    fn cloud_header(&self) -> Result<HeaderValue> {
        if let Some(header) = self.cloud_header.get() {
            return Ok(header.clone());
        }
        let header = match self.choice.discover()? {
            Some(config) => cresset_api::cloud_header(&config),
            None => {
                cloud::announce_simulator();
                HeaderValue::from_static(SIMULATED)
            }
        };
        Ok(self.cloud_header.get_or_init(|| header).clone())
    }

    pub(super) async fn exchange(
        &self,
        mut request: Request,
        needs_cloud: bool,
    ) -> Result<Response> {
        request.headers_mut().insert(header::HOST, HeaderValue::from_static("localhost"));
        if needs_cloud {
            request.headers_mut().insert(cresset_api::CLOUD_HEADER, self.cloud_header()?);
        }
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

    pub(super) async fn shut_down(&self) {
        if let Some(Reach::Own(holder)) = self.reach.lock().await.as_deref() {
            holder.shut_down().await;
        }
    }
}
