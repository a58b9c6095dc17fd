//! Who may install what, and what each project then sees.

use std::collections::HashSet;

use cresset_pack::file::PluginFile;
use cresset_pack::sign::SecretKey;
use cresset_sandbox::{
    Builtin, Error, Options, Registry, Report, Selector, Step, TrustedKey, Upload, Worker,
    remove_old_builtins,
};
use cresset_store::{MemoryDisk, Scan, Store};
use serde_json::{Value, json};

use crate::{create, drive, options, wrap};

const TENANTS: &str = r#"
    [plugins.dns]
    settings = { zone = "operator's" }
    [tenants]
    max_plugins = 2
    grants = { allow = ["network GET /**"] }
"#;

fn file(name: &str, version: &str, of: Value) -> Vec<u8> {
    // Each version has code of its own.
    let text = include_str!("minimal.wat").replace(
        "(memory (export \"memory\") 1)",
        &format!("(memory (export \"memory\") 1) (data \"{version}\")"),
    );
    wrap(&wat::parse_str(text).unwrap(), name, version, &of)
}

fn plain(name: &str, version: &str, type_name: &str) -> Vec<u8> {
    file(name, version, json!({"name": type_name}))
}

fn asking(version: &str, methods: &[&str]) -> Vec<u8> {
    let route = json!({"service": "network", "methods": methods, "path": "/ports"});
    file("dns", version, json!({"name": "A::Dns", "capabilities": {"cloud": [route]}}))
}

fn which(text: &str) -> Selector {
    text.parse().unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

struct Host {
    registry: Registry,
    store: Store,
    key: SecretKey,
}

async fn open(store: &Store, policy: &str, builtin_version: &str) -> Registry {
    let mut options = options(policy);
    let builtin = plain("core", builtin_version, "Core::Thing");
    options.builtins.push(Builtin::from_bytes("core", builtin).unwrap());
    Registry::open(store.clone(), options).await.unwrap()
}

impl Host {
    async fn new(policy: &str) -> Self {
        let (store, key) = (Store::in_memory(), SecretKey::generate().unwrap());
        let registry = open(&store, policy, "1.0.0").await;
        registry.trust(TrustedKey { name: "acme".into(), key: key.public() }).await.unwrap();
        Self { registry, store, key }
    }

    async fn upload(&self, bytes: Vec<u8>, project: Option<&str>) -> Result<Report, Error> {
        let project = project.map(str::to_owned);
        self.registry.install(Upload { bytes, project, development: false }).await
    }

    async fn install(&self, bytes: Vec<u8>, project: Option<&str>) -> Result<Report, Error> {
        self.upload(self.key.sign(&PluginFile::parse(&bytes).unwrap()), project).await
    }

    fn version(&self, project: &str, type_name: &str) -> Option<String> {
        Some(self.registry.catalog(project).get(type_name)?.version.to_string())
    }
}

#[tokio::test]
async fn versions_live_side_by_side_and_new_rights_are_marked() {
    let host = Host::new("").await;
    let old = host.install(asking("1.9.0", &["GET"]), None).await.unwrap();
    let new = host.install(asking("1.10.0", &["GET", "POST"]), None).await.unwrap();
    assert_eq!(new.rights().map(|right| right.new).collect::<Vec<_>>(), [false, true]);
    host.install(asking("1.0.0", &["GET"]), None).await.unwrap();
    assert_eq!(host.version("p", "A::Dns").unwrap(), "1.10.0");
    assert_eq!(
        host.registry.pinned("p", &old.digest, "A::Dns").await.unwrap().version,
        old.version
    );
    assert_refused(host.install(asking("1.9.0", &["POST"]), None).await, "a new version");
}

#[tokio::test]
async fn a_name_stays_with_its_publisher_until_it_is_revoked() {
    let host = Host::new("").await;
    host.install(plain("dns", "1.0.0", "A::Dns"), None).await.unwrap();
    let alias = json!({"name": "B::Dns", "aliases": ["Core::Thing"]});
    assert_refused(host.install(file("b", "9.0.0", alias), None).await, "built-in plugin core");
    assert_refused(host.install(plain("core", "9.0.0", "B::B"), None).await, "built-in plugin");
    assert_refused(host.install(plain("b", "9.0.0", "a::DNS"), None).await, "the plugin dns");

    let rival = SecretKey::generate().unwrap();
    let successor = rival.sign(&PluginFile::parse(&plain("dns", "2.0.0", "A::Dns")).unwrap());
    assert_refused(host.upload(successor.clone(), None).await, "is not trusted");
    host.registry.trust(TrustedKey { name: "rival".into(), key: rival.public() }).await.unwrap();
    assert_refused(host.upload(successor.clone(), None).await, "belong to the key");
    let unsigned =
        Upload { bytes: plain("dns", "3.0.0", "A::Dns"), project: None, development: true };
    assert_refused(host.registry.install(unsigned).await, "belong to the key");

    host.registry.set_revoked(None, &which("dns"), true).await.unwrap();
    host.upload(successor, None).await.unwrap();
    assert_eq!(host.version("p", "A::Dns").unwrap(), "2.0.0");
    // Lifting the revocation would give the name two publishers.
    assert_refused(host.registry.set_revoked(None, &which("dns@1.0.0"), false).await, "the key");
}

#[tokio::test]
async fn a_projects_own_plugin_is_private_and_within_the_ceiling() {
    assert_refused(
        Host::new("").await.install(asking("1.0.0", &["GET"]), Some("p")).await,
        "not let",
    );
    let host = Host::new(TENANTS).await;
    assert_refused(host.install(asking("1.0.0", &["POST"]), Some("p")).await, "POST /ports");
    let own = host.install(asking("1.0.0", &["GET"]), Some("p")).await.unwrap();
    assert_eq!(host.registry.catalog("p").get("A::Dns").unwrap().settings, json!({}));
    assert_eq!(host.version("other", "A::Dns"), None);
    assert_refused(host.registry.pinned("other", &own.digest, "A::Dns").await, "not installed");
    assert_refused(
        host.registry.set_revoked(Some("other"), &which("dns"), true).await,
        "no plugin",
    );
    assert_refused(host.registry.set_revoked(Some("p"), &which("core"), true).await, "no plugin");

    host.install(asking("1.1.0", &["GET"]), Some("p")).await.unwrap();
    assert_refused(host.install(asking("1.2.0", &["GET"]), Some("p")).await, "may keep 2");
    host.install(asking("5.0.0", &["POST"]), None).await.unwrap();
    assert_eq!(host.version("p", "A::Dns").unwrap(), "1.1.0");
    let shared = host.registry.catalog("other").get("A::Dns").unwrap();
    assert_eq!(shared.settings, json!({"zone": "operator's"}));
    assert_refused(host.install(asking("6.0.0", &["GET"]), Some("other")).await, "shared plugin");

    host.registry.set_revoked(None, &which(&own.digest), true).await.unwrap();
    host.registry.set_revoked(Some("p"), &which("dns"), false).await.unwrap();
    assert_refused(host.registry.pinned("p", &own.digest, "A::Dns").await, "revoked");
}

#[tokio::test]
async fn revoking_stops_a_running_instance_on_another_host() {
    let host = Host::new("").await;
    let other = open(&host.store, "[limits]\ncpu_milliseconds = 86400000", "1.0.0").await;
    let report = host.install(plain("dns", "1.0.0", "A::Dns"), None).await.unwrap();
    let of = other.pinned("p", &report.digest, "A::Dns").await.unwrap();
    of.prepare().await.unwrap();
    let (spin, dns) = (create(json!([])), which("dns"));
    let (step, revoked, ()) = tokio::join!(
        drive(&of, &spin, |_| Ok(Value::Null)),
        host.registry.set_revoked(None, &dns, true),
        of.revoked()
    );
    revoked.unwrap();
    assert_eq!(step, Step::Stopped("the plugin dns 1.0.0 has been revoked".into()));
    assert_refused(host.install(plain("dns", "1.0.0", "A::Dns"), None).await, "revoked");
}

#[tokio::test]
async fn a_compiler_that_passes_its_bounds_fails_only_that_install() {
    // The system sends this signal at the limit on processor time.
    let arguments = ["-c", "kill -XCPU $$"].map(String::from).into();
    let worker = Some(Worker { program: "/bin/sh".into(), arguments });
    let options = Options { worker, ..Options::default() };
    let registry = Registry::open(Store::in_memory(), options).await.unwrap();
    let upload =
        Upload { bytes: plain("dns", "1.0.0", "A::Dns"), project: None, development: true };
    assert_refused(registry.install(upload).await, "it may use 600 s of CPU time");
    assert_eq!(registry.list(None).await.unwrap(), []);
}

#[tokio::test]
async fn a_projects_refused_and_removed_plugins_leave_no_code_and_few_revocations() {
    let (store, folder) = (Store::in_memory(), tempfile::tempdir().unwrap());
    let cache = folder.path().join("code");
    let options = Options { cache: Some(cache.clone()), ..options(TENANTS) };
    let registry = Registry::open(store.clone(), options).await.unwrap();
    let install =
        |bytes| registry.install(Upload { bytes, project: Some("p".into()), development: true });
    let cached = || std::fs::read_dir(&cache).unwrap().count();

    let hollow = wat::parse_str("(component)").unwrap();
    let hollow = wrap(&hollow, "dns", "1.0.0", &json!({"name": "A::Dns"}));
    assert_refused(install(hollow).await, "does not fit the plugin contract");
    assert_eq!(cached(), 0);

    for version in 0..102 {
        install(plain("dns", &format!("1.0.{version}"), "A::Dns")).await.unwrap();
        assert!(cached() > 0);
        registry.set_revoked(Some("p"), &which("dns"), true).await.unwrap();
        let unused = async |_| Ok::<_, Error>(Vec::new());
        registry.remove(Some("p"), &which("dns"), unused).await.unwrap();
        assert_eq!(cached(), 0);
    }
    let revocations = store.keys(cresset_store::Scan::prefix("plugin/revoked/")).await.unwrap();
    assert_eq!(revocations.len(), 100);
}

#[tokio::test]
async fn removal_waits_for_the_last_user() {
    let host = Host::new("").await;
    host.install(plain("dns", "1.0.0", "A::Dns"), None).await.unwrap();
    let used = async |_| Ok::<_, Error>(vec!["web/record".to_owned()]);
    let unused = async |_| Ok::<_, Error>(Vec::new());
    assert_refused(host.registry.remove(None, &which("dns"), used).await, "web/record");
    assert_refused(host.registry.remove(None, &which("core"), unused).await, "built in");
    host.registry.remove(None, &which("dns"), unused).await.unwrap();
    assert_eq!(host.version("p", "A::Dns"), None);
    assert!(host.store.keys(Scan::prefix("component/")).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_retained_builtin_outlives_its_release() {
    let host = Host::new("").await;
    let old = host.registry.catalog("p").get("Core::Thing").unwrap();
    host.registry.retain(&old).await.unwrap();
    let mut later = options("");
    later.cache = None;
    let later = Registry::open(host.store.clone(), later).await.unwrap();
    assert!(later.catalog("p").get("Core::Thing").is_none());
    later.pinned("p", &old.digest, "Core::Thing").await.unwrap().prepare().await.unwrap();
}

/// A host of the release that has this version, once it has used its built-in plugin.
async fn release(store: &Store, version: &str) -> (Registry, String) {
    let registry = open(store, "", version).await;
    let thing = registry.catalog("p").get("Core::Thing").unwrap();
    registry.retain(&thing).await.unwrap();
    (registry, thing.digest.clone())
}

async fn components(store: &Store) -> HashSet<String> {
    let keys = store.keys(Scan::prefix("component/")).await.unwrap();
    keys.iter().map(|key| key.trim_start_matches("component/").to_owned()).collect()
}

#[tokio::test]
async fn an_old_builtin_goes_once_no_resource_and_no_host_needs_it() {
    let store = Store::in_memory();
    let (_, unused) = release(&store, "1.0.0").await;
    let (_, pinned) = release(&store, "2.0.0").await;
    let (_, current) = release(&store, "3.0.0").await;
    let (other_host, claimed) = release(&store, "4.0.0").await;
    let (keep, pins) = (HashSet::from([current.clone()]), HashSet::from([pinned.clone()]));
    let unpinned = async |digests: HashSet<String>| Ok(&digests - &pins);

    assert_eq!(remove_old_builtins(&store, &keep, unpinned).await, Ok(1));
    assert_eq!(components(&store).await, [pinned.clone(), current.clone(), claimed].into());
    assert_refused(other_host.pinned("p", &unused, "Core::Thing").await, "not installed");
    other_host.pinned("p", &pinned, "Core::Thing").await.unwrap().prepare().await.unwrap();
    drop(other_host);
    assert_eq!(remove_old_builtins(&store, &keep, unpinned).await, Ok(1));
    assert_eq!(components(&store).await, [pinned, current].into());
}

#[tokio::test]
async fn a_host_that_starts_during_a_removal_stores_its_builtin_again() {
    let store = Store::in_memory();
    let (_, digest) = release(&store, "1.0.0").await;
    let (is_removing, none) = (tokio::sync::Notify::new(), HashSet::new());
    let unpinned = async |digests: HashSet<String>| {
        if !store.leases("plugin/removal/").await?.is_empty() {
            is_removing.notify_one();
            while store.leases("plugin/claim/").await?.is_empty() {
                tokio::task::yield_now().await;
            }
        }
        Ok(digests)
    };
    let starting = async {
        is_removing.notified().await;
        release(&store, "1.0.0").await
    };
    let (removed, _host) = tokio::join!(remove_old_builtins(&store, &none, unpinned), starting);
    assert_eq!((removed, components(&store).await), (Ok(1), [digest].into()));
}

#[tokio::test]
async fn a_builtin_that_a_full_disk_lost_is_stored_again() {
    let disk = MemoryDisk::new();
    let store = disk.open();
    disk.fill_up();
    let (registry, digest) = release(&store, "1.0.0").await;
    assert!(components(&store).await.is_empty());
    disk.make_room();
    registry.retain(&registry.catalog("p").get("Core::Thing").unwrap()).await.unwrap();
    assert_eq!(components(&store).await, [digest].into());
}
