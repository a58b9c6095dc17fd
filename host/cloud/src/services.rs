//! What differs between OpenStack's services: catalog types, version roots and
//! microversion headers. A service that is not listed works by its catalog type.

use url::Url;

struct Known {
    /// Catalog types, the official one first and the rest by preference.
    types: &'static [&'static str],
    /// Added to an endpoint that names no version.
    root: &'static str,
}

const KNOWN: &[Known] = &[
    Known { types: &["compute"], root: "v2.1" },
    Known { types: &["network"], root: "v2.0" },
    Known { types: &["image"], root: "v2" },
    Known { types: &["block-storage", "volumev3", "block-store", "volume"], root: "v3" },
    Known { types: &["identity"], root: "v3" },
    Known { types: &["messaging", "message"], root: "v2" },
    Known { types: &["key-manager"], root: "v1" },
    Known { types: &["dns"], root: "v2" },
    Known { types: &["load-balancer"], root: "v2" },
    Known { types: &["alarming", "alarm"], root: "v2" },
    Known { types: &["baremetal", "bare-metal"], root: "v1" },
    Known { types: &["shared-file-system", "sharev2"], root: "v2" },
    Known { types: &["container-infrastructure-management", "container-infra"], root: "v1" },
    Known { types: &["application-container", "container"], root: "v1" },
    Known { types: &["workflow", "workflowv2"], root: "v2" },
    Known { types: &["reservation"], root: "v1" },
];

fn known(service: &str) -> Option<&'static Known> {
    KNOWN.iter().find(|known| known.types.contains(&service))
}

/// The other types that OpenStack's services are listed under.
const OTHERS: &str = "cloudformation database metric object-store orchestration placement";

/// Whether a name is a catalog type of some OpenStack service.
pub fn is_openstack(service: &str) -> bool {
    known(service).is_some() || OTHERS.split(' ').any(|other| other == service)
}

/// Whether a service may take a trust from the token of a change, to act for its user later.
pub fn takes_trusts(service: &str) -> bool {
    ["alarming", "container-infrastructure-management", "messaging", "reservation", "workflow"]
        .contains(&canonical(service))
}

/// The official type of a service that may be named by an alias.
pub fn canonical(service: &str) -> &str {
    known(service).and_then(|known| known.types.first().copied()).unwrap_or(service)
}

/// The catalog types that a service may be listed under, best first.
pub fn catalog_types(service: &str) -> Vec<&str> {
    known(service).map_or_else(|| vec![service], |known| known.types.to_vec())
}

/// Whether a path segment is a version, such as `v2.1`.
pub fn is_version(segment: &str) -> bool {
    segment.strip_prefix('v').is_some_and(|number| {
        number.split('.').all(|part| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit()))
    })
}

/// An endpoint's URL with the service's version in it, and no slash at the end.
pub fn versioned_root(service: &str, mut endpoint: Url) -> Url {
    let mut path = endpoint.path().trim_end_matches('/').to_owned();
    if let Some(known) = known(service)
        && !path.split('/').any(is_version)
    {
        path = format!("{path}/{}", known.root);
    }
    endpoint.set_path(&path);
    endpoint
}

/// A text as the value of a filter that is to match it exactly. Glance takes what
/// stands before a colon, as in `ubuntu:24.04`, for an operator.
pub fn literal_filter(service: &str, text: &str) -> String {
    let is_mistaken = canonical(service) == "image" && text.contains(':');
    if is_mistaken { format!("eq:{text}") } else { text.to_owned() }
}

/// Keystone's users, groups, projects and roles can be named as `NAME{DOMAIN}`.
pub fn name_and_domain<'a>(service: &str, text: &'a str) -> Option<(&'a str, &'a str)> {
    text.strip_suffix('}')?.split_once('{').filter(|_| canonical(service) == "identity")
}

/// The headers that ask a service, and no other, for a microversion.
pub fn microversion_headers(service: &str, version: &str) -> Vec<(&'static str, String)> {
    let (name, older_header) = match canonical(service) {
        "compute" => ("compute", Some("x-openstack-nova-api-version")),
        "block-storage" => ("volume", None),
        "baremetal" => ("baremetal", Some("x-openstack-ironic-api-version")),
        "shared-file-system" => ("shared-file-system", Some("x-openstack-manila-api-version")),
        "container-infrastructure-management" => ("container-infra", None),
        "application-container" => ("container", None),
        other => (other, None),
    };
    let mut headers = vec![("openstack-api-version", format!("{name} {version}"))];
    headers.extend(older_header.map(|header| (header, version.to_owned())));
    headers
}
