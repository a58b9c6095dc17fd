//! Settings from files and variables.

use super::sources::Sources;
use crate::{CloudConfig, Credentials, Domain, Error, Named, Scope, Secret};

const CLOUDS: &str = "
shared: &shared
  auth_url: https://id.example/v3
  username: ada
  project_name: 2024
clouds:
  work:
    auth:
      <<: *shared
      user_domain_name: People
    endpoint-type: internalURL
    verify: false
    cacert: ca.pem
    volume_endpoint_override: https://disks.example
    regions: [north, {name: south, values: {interface: admin}}]
  robot:
    profile: vendor
    auth_type: v3applicationcredential
    auth: {application_credential_id: a1, application_credential_secret: s, project_name: web}
  sso: {auth_type: v3oidcpassword, auth: *shared}
";
const SECURE: &str = "clouds: {work: {auth: {password: 12345}}}";
const PUBLIC: &str = "public-clouds: {vendor: {auth: {auth_url: 'https://vendor.example'}}}";

fn read_with(
    clouds: &str,
    name: Option<&str>,
    variables: &[(&str, &str)],
) -> Result<Option<CloudConfig>, Error> {
    let folder = tempfile::tempdir().unwrap();
    for (file, text) in
        [("clouds.yaml", clouds), ("secure.yml", SECURE), ("clouds-public.yaml", PUBLIC)]
    {
        std::fs::write(folder.path().join(file), text).unwrap();
    }
    let variables = variables.iter().map(|(k, v)| (k.to_string(), v.to_string())).collect();
    Sources { variables: &variables, folders: &[folder.path().to_owned()] }.discover(name, &|| None)
}

fn read(name: Option<&str>, variables: &[(&str, &str)]) -> CloudConfig {
    read_with(CLOUDS, name, variables).unwrap().unwrap()
}

fn problem(name: Option<&str>, variables: &[(&str, &str)]) -> String {
    read_with(CLOUDS, name, variables).unwrap_err().to_string()
}

#[test]
fn nothing_named_means_no_cloud() {
    let unrelated = [("OS_REGION_NAME", "north"), ("OS_CLOUD", ""), ("OS_AUTH_URL", "")];
    assert_eq!(read_with(CLOUDS, None, &unrelated), Ok(None));
}

#[test]
fn a_named_cloud_is_merged_with_its_secrets() {
    let config = read(None, &[("OS_CLOUD", "work"), ("OS_INSECURE", "unread")]);
    let user = Named::Name { name: "ada".into(), domain: Domain::Name("People".into()) };
    assert_eq!(config.credentials, Credentials::Password { user, password: Secret::new("12345") });
    let project = Named::Name { name: "2024".into(), domain: Domain::default() };
    assert_eq!(config.scope, Some(Scope::Project(project)));
    assert_eq!(config.region.as_deref(), Some("north"));
    assert_eq!(config.interface.as_deref(), Some("internalURL"));
    assert!(config.tls.insecure && config.tls.cacert.unwrap().is_absolute());
    assert!(config.services["block-storage"].endpoint_override.is_some());
}

#[test]
fn a_region_brings_its_own_values() {
    let config = read(Some("work"), &[("OS_CLOUD", "robot"), ("OS_REGION_NAME", "south")]);
    assert_eq!(
        (config.region.unwrap(), config.interface.unwrap()),
        ("south".into(), "admin".into())
    );
}

#[test]
fn an_application_credential_has_no_scope_and_may_use_a_profile() {
    let credentials = Credentials::Application { id: "a1".into(), secret: Secret::new("s") };
    assert_eq!(read(Some("robot"), &[]), CloudConfig::new("https://vendor.example", credentials));
}

#[test]
fn variables_describe_a_cloud_and_survive_serialising() {
    let url = ("OS_AUTH_URL", "https://id.example");
    let login = [url, ("OS_USERNAME", "ada"), ("OS_PASSWORD", "pw"), ("OS_TENANT_NAME", "web")];
    let config = read(None, &login);
    assert_eq!(config, CloudConfig::password(url.1, "ada", "pw", "web"));
    assert_eq!(serde_json::from_value::<CloudConfig>(serde_json::json!(config)).unwrap(), config);
    let by_token = read(None, &[url, ("OS_TOKEN", "t")]);
    assert_eq!(by_token.credentials, Credentials::Token(Secret::new("t")));
}

#[test]
fn bad_settings_name_their_place_and_cause() {
    assert!(problem(Some("wrok"), &[]).ends_with(r#"clouds.yaml has "work", "robot", "sso""#));
    assert_eq!(
        problem(None, &[("OS_USERNAME", "ada")]),
        "OS_* variables: auth_url (OS_AUTH_URL) is not set"
    );
    assert!(
        problem(Some("robot"), &[("OS_PROJECT_NAME", "alt")]).contains("unset OS_PROJECT_NAME")
    );
    assert!(problem(Some("sso"), &[]).contains("\"v3oidcpassword\" is not supported"));
    assert!(problem(Some("work"), &[("OS_REGION_NAME", "west")]).contains("unknown region"));
    for text in ["clouds: [".to_owned(), "[".repeat(5000), " ".repeat(5 << 20)] {
        let error = read_with(&text, Some("work"), &[]).unwrap_err().to_string();
        assert!(error.contains("clouds.yaml:"), "{error}");
    }
}

/// The cloud `c`, which has a login and these lines.
fn with_lines(lines: &str, variables: &[(&str, &str)]) -> Result<CloudConfig, Error> {
    let login =
        "auth: {auth_url: 'https://id.example', username: ada, password: pw, tenant_name: web}";
    let lines = lines.replace('\n', "\n    ");
    read_with(&format!("clouds:\n  c:\n    {login}\n    {lines}"), Some("c"), variables)
        .map(Option::unwrap)
}

#[test]
fn the_variables_that_openstack_has_flags_for_win_over_a_named_cloud() {
    let login = |user, password, project| {
        Ok(CloudConfig::password("https://id.example", user, password, project))
    };
    assert_eq!(with_lines("", &[("OS_PROJECT_NAME", "")]), login("ada", "pw", "web"));
    assert_eq!(with_lines("project-name: beside", &[]), login("ada", "pw", "beside"));
    let old = ("OS_TENANT_NAME", "old");
    assert_eq!(with_lines("project_name: beside", &[old]), login("ada", "pw", "old"));
    let all = [old, ("OS_PROJECT_NAME", "new"), ("OS_USERNAME", "bob"), ("OS_PASSWORD", "his")];
    assert_eq!(with_lines("", &all), login("bob", "his", "new"));
    let unread = [("OS_INSECURE", "true"), ("OS_APPLICATION_CREDENTIAL_SECRET", "s")];
    assert_eq!(with_lines("", &unread), login("ada", "pw", "web"));
    let by_id = with_lines("project_id: 12e45", &[("OS_PROJECT_NAME", "new")]).unwrap();
    assert_eq!(by_id.scope, Some(Scope::Project(Named::Id("12e45".into()))));
}

#[test]
fn the_certificates_to_trust_have_several_names() {
    let bundle = [("REQUESTS_CA_BUNDLE", "/bundle.pem")];
    let cases = [
        ("verify: /own.pem", "/own.pem"),
        ("verify: /own.pem\ncacert: /ca.pem", "/ca.pem"),
        ("verify: yes", "/bundle.pem"),
    ];
    for (lines, path) in cases {
        let tls = with_lines(lines, &bundle).unwrap().tls;
        assert_eq!((tls.cacert, tls.insecure), (Some(path.into()), false), "{lines}");
    }
}

#[test]
fn regions_and_endpoints_have_older_spellings() {
    let lines = ["region_name: [north, south]", "region-name: north,south", "regions: [north]"];
    for line in lines {
        let older = "compute_endpoint: https://{region_name}.example\nimage_endpoint_type: admin";
        let config = with_lines(&format!("{line}\n{older}"), &[]).unwrap();
        assert_eq!(config.region.unwrap(), "north");
        assert_eq!(
            config.services["compute"].endpoint_override.as_deref(),
            Some("https://north.example")
        );
        assert_eq!(config.services["image"].interface.as_deref(), Some("admin"));
    }
}

#[test]
fn a_file_that_cannot_be_opened_is_passed_over_and_named() {
    let chosen = [("OS_CLIENT_CONFIG_FILE", "/")];
    assert_eq!(read(Some("robot"), &chosen), read(Some("robot"), &[]));
    assert!(problem(Some("other"), &chosen).contains("passed over /: "));
}

#[test]
fn an_error_shows_no_password() {
    for line in ["password: !hunter2", "password: *hunter2", "password: hunter2: x"] {
        let error = with_lines(line, &[]).unwrap_err().to_string();
        assert!(error.contains("clouds.yaml:4: ") && !error.contains("hunter2"), "{error}");
    }
}
