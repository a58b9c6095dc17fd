//! Tells a service's own answer from that of a proxy in front of it.

use cresset_contract::Response;
use serde_json::Value;

use crate::headers::header;

/// OpenStack's services, and Ceph's gateway, put one of these in every answer.
const REQUEST_IDS: [&str; 3] = ["x-openstack-request-id", "x-compute-request-id", "x-trans-id"];

/// For a proxy that passes on the body alone: the fields that each service's errors have. Gateways
/// write JSON errors too, so one everyday key proves nothing.
const ERROR_SHAPES: [&[&str]; 11] = [
    &["/serviceUnavailable"],
    &["/itemNotFound"],
    &["/computeFault"],
    &["/NeutronError"],
    &["/error/code", "/error/title"],
    &["/error/type", "/explanation"],
    &["/errors/0/request_id"],
    &["/error_message"],
    &["/faultstring"],
    &["/title", "/description"],
    &["/title", "/code", "/message"],
];

/// What HAProxy, Envoy, Traefik, nginx and Apache say in a 503 for a request that they have not
/// passed on.
const NO_BACK_END: [&str; 6] = [
    "No server is available",
    "no healthy upstream",
    "connection failure",
    "no available server",
    "503 Service Temporarily Unavailable",
    "maintenance downtime",
];

/// What Traefik and nginx say while a service has no back end.
const PROXIES_WORDS: [&str; 3] = ["404 page not found", "default backend - 404", "<center>nginx"];

/// The id under which an OpenStack service has logged a request.
pub fn request_id(response: &Response) -> Option<&str> {
    REQUEST_IDS.iter().find_map(|name| header(response, name))
}

/// Whether an error is known to come from an OpenStack service itself.
pub fn is_the_services(response: &Response) -> bool {
    let has_its_shape = |body: Value| {
        ERROR_SHAPES.iter().any(|fields| fields.iter().all(|field| body.pointer(field).is_some()))
    };
    request_id(response).is_some() || response.json().is_some_and(has_its_shape)
}

/// Whether an answer that says "not found" says nothing of the object, since the request never
/// reached the service. Outside OpenStack, a service's own 404 may look like anything.
pub fn is_false_absence(response: &Response, is_openstack: bool) -> bool {
    let has_proxys_words = || {
        let text = String::from_utf8_lossy(&response.body);
        response.json().is_none() && PROXIES_WORDS.iter().any(|words| text.contains(words))
    };
    matches!(response.status, 404 | 410)
        && !is_the_services(response)
        && (is_openstack || has_proxys_words())
}

/// Whether a proxy says that the request has reached no service.
pub fn has_no_back_end(response: &Response) -> bool {
    let text = String::from_utf8_lossy(&response.body);
    response.status == 503
        && !is_the_services(response)
        && NO_BACK_END.iter().any(|words| text.contains(words))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn absence(headers: &[&str], body: &str) -> Response {
        let headers = headers.iter().map(|name| ((*name).to_owned(), "req-1".to_owned())).collect();
        Response { status: 404, headers, body: body.into() }
    }

    #[test]
    fn only_the_service_can_say_that_an_object_is_gone() {
        for own in [absence(&["x-trans-id"], ""), absence(&[], r#"{"itemNotFound": {}}"#)] {
            assert!(!is_false_absence(&own, true));
        }
        for words in [
            "404 page not found\n",
            r#"{"message": "no Route matched"}"#,
            r#"{"path": "/volume", "status": 404, "error": "Not Found"}"#,
            r#"{"error": {"code": 404, "message": "no route", "status": "NOT_FOUND"}}"#,
            r#"{"type": "about:blank", "title": "Not Found", "status": 404}"#,
            "",
        ] {
            assert!(is_false_absence(&absence(&[], words), true), "{words}");
        }
    }

    #[test]
    fn a_503_for_a_broken_connection_does_not_say_that_nothing_was_reached() {
        let has_none =
            |words: &str| has_no_back_end(&Response { status: 503, ..absence(&[], words) });
        let reset = "upstream connect error or disconnect/reset before headers. reset reason: ";
        assert!(has_none(&format!("{reset}connection failure")));
        assert!(!has_none(&format!("{reset}connection termination")));
    }

    #[test]
    fn a_named_endpoint_is_believed_unless_a_known_proxy_speaks() {
        assert!(!is_false_absence(&absence(&[], "Not Found"), false));
        assert!(is_false_absence(&absence(&[], "404 page not found\n"), false));
    }
}
