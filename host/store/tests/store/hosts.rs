//! Several hosts on one PostgreSQL database.

use std::time::Duration;

use cresset_store::{Error, Lease, Store};

use crate::postgres::Postgres;
use crate::{Place, everything, get, is_text, put, put_new};

impl Place {
    fn server(&mut self) -> &mut Postgres {
        self.postgres.as_mut().unwrap()
    }
}

async fn lease_when_free(store: &Store, name: &str) -> Lease {
    for _ in 0..6000 {
        match store.lease(name).await {
            Ok(lease) => return lease,
            Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }
    panic!("{name} never became free");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn hosts_that_start_together_share_records_and_one_wins_each_name() {
    let place = Place::postgres();
    let hosts = futures::future::join_all([place.open(), place.open(), place.open()]).await;
    for number in 0..30 {
        let key = format!("name/{number}");
        let claims = hosts.iter().map(|host| host.submit(put_new(&key, "")).durable());
        let outcomes = futures::future::join_all(claims).await;
        assert_eq!(outcomes.iter().filter(|outcome| outcome.is_ok()).count(), 1, "{outcomes:?}");
        let leases = futures::future::join_all(hosts.iter().map(|host| host.lease(&key))).await;
        assert_eq!(leases.iter().filter(|lease| lease.is_ok()).count(), 1, "{leases:?}");
    }
    assert_eq!(everything(&hosts[0]).await.len(), 30);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_lease_passes_on_after_its_writes_when_dropped_or_closed() {
    let place = Place::postgres();
    let (a, b) = (place.open().await, place.open().await);
    let lease = a.lease("stack").await.unwrap();
    assert!(matches!(b.lease("stack").await, Err(Error::Held { .. })));
    lease.submit(put("key", "from a"));
    drop(lease);
    let _lease = lease_when_free(&b, "stack").await;
    assert_eq!(get(&b, "key").await.unwrap(), "from a");
    b.close().await;
    a.lease("stack").await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_database_fences_a_host_that_still_believes_in_its_lease() {
    let mut place = Place::postgres();
    let a = place.open().await;
    let stale = a.lease("stack").await.unwrap();
    place.server().sql("DELETE FROM cresset_tenures");
    assert_eq!(stale.submit(put("key", "stale")).durable().await, Err(Error::Fenced));
    stale.lost().await;
    let b = place.open().await;
    let _lease = b.lease("stack").await.unwrap();
    assert_eq!(get(&b, "key").await, None);
    a.submit(put("other", "needs no lease")).durable().await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_lost_lease_is_waited_out_before_a_takeover() {
    let mut place = Place::postgres();
    (place.config.lease_seconds, place.config.takeover_seconds) = (3.0, 3600.0);
    let a = place.open().await;
    let lease = lease_when_free(&a, "stack").await;
    place.server().stop();
    lease.lost().await;
    assert!(matches!(a.get::<String>("key").await, Err(Error::Unavailable(_))));
    drop(lease);
    place.server().resume();
    lease_when_free(&a, "another").await;
    let b = place.open().await;
    assert!(matches!(b.lease("stack").await, Err(Error::Held { .. })));
    let the_hour_passes = "UPDATE cresset_tenures SET takeover_at = now() WHERE epoch = 1";
    place.server().sql(the_hour_passes);
    lease_when_free(&b, "stack").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn writes_leases_and_notifications_outlive_restarts_of_the_database() {
    let mut place = Place::postgres();
    place.config.lease_seconds = 600.0;
    let (a, b) = (place.open().await, place.open().await);
    let (lease, mut heard) = (a.lease("stack").await.unwrap(), b.subscribe("topic"));
    let restarting = tokio::task::spawn_blocking(move || {
        for _ in 0..3 {
            std::thread::sleep(Duration::from_millis(300));
            place.server().stop();
            place.server().resume();
        }
        place
    });
    // A commit that was repeated after it had succeeded would conflict with itself.
    let mut count = 0;
    while !restarting.is_finished() {
        lease.submit(put_new(&format!("key/{count}"), "")).durable().await.unwrap();
        count += 1;
    }
    let _place = restarting.await.unwrap();
    assert_eq!(everything(&b).await.len(), count);
    assert!(lease.is_held() && b.lease("stack").await.is_err());
    // The listener may still be reconnecting, and until it has, notifications are lost.
    for _ in 0..600 {
        a.notify("topic", "hello\0");
        if let Ok(payload) = tokio::time::timeout(Duration::from_millis(200), heard.recv()).await {
            return assert_eq!(payload.unwrap(), "hello\0");
        }
    }
    panic!("no notification arrived");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_rotation_reaches_the_other_hosts() {
    let place = Place::postgres();
    let (a, b) = (place.open().await, place.open().await);
    b.submit(put("before", "1")).durable().await.unwrap();
    let key = a.rotate_key().await.unwrap().current_key;
    b.submit(put("after", "2")).durable().await.unwrap();
    assert_eq!(get(&b, "before").await.unwrap(), "1");
    assert_eq!(a.verify(is_text).await.unwrap().keys, [(key, 2)].into());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tls_is_used_and_an_unknown_certificate_is_refused() {
    let mut place = Place::postgres();
    let _store = place.open().await;
    let query = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'cresset'";
    assert_eq!(place.server().sql(query), "t");
    place.config.ca_file = None;
    assert!(place.refusal().await.contains("certificate"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tampering_and_newer_formats_are_found() {
    let mut place = Place::postgres();
    let store = place.open().await;
    store.submit(put("a", "1"));
    store.submit(put("b", "2")).durable().await.unwrap();
    place.server().sql("UPDATE cresset_records SET value = (SELECT value FROM cresset_records WHERE key = 'a') WHERE key = 'b'");
    assert!(matches!(store.get::<String>("b").await, Err(Error::Damaged(_))));
    assert_eq!(
        store.verify(is_text).await.unwrap().problems,
        ["the record \"b\" fails its integrity check"]
    );
    store.close().await;

    place
        .server()
        .sql("UPDATE cresset_records SET value = '{\"format\": 99}' WHERE key = 'store/header'");
    let newer = Error::NewerFormat { found: 99, supported: cresset_store::FORMAT };
    assert_eq!(place.try_open().await.unwrap_err(), newer);
    place.server().sql("DELETE FROM cresset_records WHERE key = 'store/header'");
    assert!(place.refusal().await.contains("records but no header"));
    place.server().sql("INSERT INTO cresset_migrations VALUES (2)");
    assert!(matches!(place.try_open().await, Err(Error::NewerFormat { .. })));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn hosts_see_each_others_leases() {
    let place = Place::postgres();
    let (a, b) = (place.open().await, place.open().await);
    let _held = (a.lease("use/a").await.unwrap(), b.lease("use/b").await.unwrap());
    assert_eq!(Vec::from_iter(b.leases("use/").await.unwrap()), ["use/a", "use/b"]);
    a.close().await;
    assert_eq!(Vec::from_iter(b.leases("use/").await.unwrap()), ["use/b"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_that_refuses_writes_is_unhealthy_until_it_takes_them() {
    // The first cause is tried again for as long as a lease lasts, and the second is not.
    for cause in ["disk_full", "io_error"] {
        let mut place = Place::postgres();
        place.config.lease_seconds = 2.0;
        let store = place.open().await;
        place.server().sql(&format!(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE {cause}; END $$;
             CREATE TRIGGER refuse BEFORE INSERT OR UPDATE ON cresset_records EXECUTE FUNCTION refuse()"
        ));
        store.submit(put("refused", "")).durable().await.unwrap_err();
        store.check_health().await.unwrap_err();

        place.server().sql("DROP TRIGGER refuse ON cresset_records");
        lease_when_free(&store, "stack").await;
        store.check_health().await.unwrap();
        store.submit(put("taken", "")).durable().await.unwrap();
        assert_eq!(everything(&store).await, [("taken".into(), String::new())]);
    }
}
