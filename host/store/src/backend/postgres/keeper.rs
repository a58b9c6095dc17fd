//! Keeps this host's tenure alive, and ends those of dead hosts.
//!
//! A host trusts its tenure for `lease` after it *sent* a renewal, by its own clock. The database
//! keeps it for `lease + takeover` after it *got* that renewal, by its clock. So no two clocks are
//! compared, and a request that left for the cloud at the last moment has `takeover` to land before
//! another host may begin. Deleting a tenure frees its leases and fences its commits in one step.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::link::Link;
use crate::Error;
use crate::lease::Tenure;

const BEGIN: &str = "
    WITH tenure AS (
        INSERT INTO cresset_tenures (takeover_at) VALUES (clock_timestamp() + make_interval(secs => $1))
        RETURNING epoch)
    INSERT INTO cresset_commits (epoch) SELECT epoch FROM tenure RETURNING epoch";

const RENEW: &str = "
    UPDATE cresset_tenures SET takeover_at = clock_timestamp() + make_interval(secs => $1)
    WHERE epoch = $2 RETURNING epoch";

/// A tenure that is in the middle of a commit is left for the next round.
const REAP: &str = "
    DELETE FROM cresset_tenures WHERE epoch IN (
        SELECT epoch FROM cresset_tenures JOIN cresset_commits USING (epoch)
        WHERE takeover_at < clock_timestamp() FOR UPDATE SKIP LOCKED)";

pub(super) struct Keeper {
    link: Link,
    tenure: Mutex<Arc<Tenure>>,
}

impl Keeper {
    pub(super) async fn start(link: Link) -> Result<Arc<Self>, Error> {
        let none_yet = Tenure::new(0, Some(Instant::now()));
        let keeper = Arc::new(Self { link, tenure: Mutex::new(none_yet) });
        keeper.round(keeper.link.settings.lease).await?;
        Ok(keeper)
    }

    pub(super) fn tenure(&self) -> Arc<Tenure> {
        self.tenure.lock().clone()
    }

    pub(super) async fn run(self: Arc<Self>) {
        let lease = self.link.settings.lease;
        loop {
            tokio::time::sleep((lease / 10).min(Duration::from_secs(1))).await;
            // Wakes whoever waits for the loss of a lease, even while the database is out of reach.
            self.tenure().is_live();
            if let Err(error) = self.round(lease / 2).await {
                tracing::warn!(%error, "cannot renew this host's leases");
            }
        }
    }

    async fn round(&self, limit: Duration) -> Result<(), Error> {
        let round = self.link.once(limit, |client| async move {
            self.renew(&client).await?;
            Ok(client.batch_execute(REAP).await?)
        });
        round.await
    }

    async fn renew(&self, client: &Client) -> Result<(), Error> {
        let (tenure, settings) = (self.tenure(), &self.link.settings);
        let (deadline, kept_for) =
            (Instant::now() + settings.lease, (settings.lease + settings.takeover).as_secs_f64());
        if tenure.is_live() {
            let renewed = client
                .query_typed(RENEW, &[(&kept_for, Type::FLOAT8), (&tenure.epoch, Type::INT8)])
                .await?;
            if renewed.is_empty() { tenure.end() } else { tenure.extend(deadline) }
        } else if let Some(row) =
            client.query_typed(BEGIN, &[(&kept_for, Type::FLOAT8)]).await?.first()
        {
            *self.tenure.lock() = Tenure::new(row.try_get(0)?, Some(deadline));
        }
        Ok(())
    }

    /// Gives up the tenure, so that other hosts need not wait. One that was lost is waited out as usual.
    pub(super) async fn resign(&self) -> Result<(), Error> {
        let tenure = self.tenure();
        if !tenure.is_live() {
            return Ok(());
        }
        tenure.end();
        let resigning = self.link.once(Duration::from_secs(5), |client| async move {
            let query = "DELETE FROM cresset_tenures WHERE epoch = $1";
            Ok(client.query_typed(query, &[(&tenure.epoch, Type::INT8)]).await?)
        });
        resigning.await.map(drop)
    }
}
