//! Logging in, the catalog, renewal, and other people's tokens.

use std::time::Duration;

use cresset_cloud::{Client, CloudConfig, Credentials, Error, Secret, ServiceConfig, Session};
use cresset_contract::{Fault, Method, Request, Response};
use futures::future::join_all;
use serde_json::json;

use crate::mock::{Cloud, closed_port, quick, reply};

async fn agreeable() -> Cloud {
    Cloud::start(|_| reply(200, json!({ "trust": { "id": "t1" } }))).await
}

async fn connect(config: &CloudConfig) -> Result<Session, Error> {
    Client::new(quick()).connect(config).await
}

async fn post(session: &Session) -> Result<Response, Fault> {
    session.send(&Request::new("compute", Method::Post, "/servers")).await
}

#[tokio::test]
async fn a_cloud_has_one_name_however_its_auth_url_is_written() {
    let cloud = agreeable().await;
    for suffix in ["", "/", "/v3", "/v3/", "/v2.0"] {
        let config = CloudConfig { auth_url: format!("{}{suffix}", cloud.url), ..cloud.config() };
        let session = connect(&config).await.unwrap();
        assert_eq!(session.identity().cloud, format!("{}/v3", cloud.url));
        assert_eq!(session.identity().region, "north");
    }
    let named = CloudConfig { identity: Some("mine".into()), ..cloud.config() };
    assert_eq!(connect(&named).await.unwrap().identity().cloud, "mine");
}

#[tokio::test]
async fn a_wrong_password_is_tried_once_and_never_shown() {
    let cloud = agreeable().await;
    let config = CloudConfig::password(&cloud.url, "ada", "hunter2", "web");
    let error = connect(&config).await.unwrap_err();
    assert!(matches!(&error, Error::Refused(text) if text.contains("user \"ada\"")), "{error}");
    assert!(!format!("{error:?}{config:?}").contains("hunter2"));
    assert_eq!(cloud.logins().len(), 1);
}

#[tokio::test]
async fn an_unreachable_keystone_is_named() {
    let (_socket, url) = closed_port();
    let error = connect(&CloudConfig::password(&url, "ada", "x", "web")).await.unwrap_err();
    assert!(matches!(&error, Error::Unreachable(text) if text.contains(&url)), "{error}");
}

#[tokio::test]
async fn a_server_that_is_not_keystone_is_told_apart_from_a_refusal() {
    let cloud = Cloud::start(|_| reply(404, json!("nothing here"))).await;
    let config = CloudConfig { auth_url: format!("{}/dashboard", cloud.url), ..cloud.config() };
    assert!(connect(&config).await.unwrap_err().to_string().contains("check the auth URL"));
}

#[tokio::test]
async fn each_method_sends_its_own_proof() {
    let cloud = agreeable().await;
    let token = Secret::new(cloud.session().await.token().await.unwrap());
    let application = Credentials::Application { id: "a1".into(), secret: Secret::new("s") };
    let rescoped = CloudConfig { credentials: Credentials::Token(token.clone()), ..cloud.config() };
    let as_it_is = CloudConfig::new(&cloud.url, Credentials::Token(token));
    let trusted = cloud.config().with_trust("t1");
    for config in [CloudConfig::new(&cloud.url, application), rescoped, as_it_is, trusted] {
        assert_eq!(post(&connect(&config).await.unwrap()).await.unwrap().status, 200);
    }

    let [password, application, token, trust] = &cloud.logins()[..] else { panic!("4 logins") };
    let project = json!({ "name": "web", "domain": { "id": "default" } });
    assert_eq!(password["auth"]["scope"]["project"], project);
    assert_eq!(application["auth"]["identity"]["application_credential"]["id"], "a1");
    assert!(application["auth"].get("scope").is_none());
    assert_eq!(token["auth"]["identity"]["token"]["id"], "token-number-1");
    assert_eq!(trust["auth"]["scope"], json!({ "OS-TRUST:trust": { "id": "t1" } }));
}

#[tokio::test]
async fn region_interface_and_override_choose_the_endpoint() {
    let cloud = agreeable().await;
    let root = async |config: CloudConfig| {
        connect(&config).await.unwrap().endpoint("compute").unwrap().unwrap().path().to_owned()
    };
    let south = CloudConfig { region: Some("south".into()), ..cloud.config() };
    assert_eq!(root(south.clone()).await, "/nova-south/v2.1");
    let inside = CloudConfig { interface: Some("internalURL".into()), ..cloud.config() };
    assert_eq!(root(inside).await, "/nova-inside/v2.1");
    let endpoint_override = Some(format!("{}/own/v2.1/%(project_id)s", cloud.url));
    let services = [("compute".into(), ServiceConfig { endpoint_override, ..Default::default() })];
    let overridden = CloudConfig { services: services.into(), ..cloud.config() };
    assert_eq!(root(overridden).await, "/own/v2.1/p1");

    assert_eq!(connect(&south).await.unwrap().endpoint("network"), Ok(None));
    let error = connect(&CloudConfig { region: Some("west".into()), ..south }).await.unwrap_err();
    assert_eq!(error.to_string(), r#"unknown region "west"; the cloud has ["north", "south"]"#);
}

#[tokio::test]
async fn a_token_past_its_time_is_renewed_before_it_is_used() {
    let cloud = agreeable().await;
    cloud.state.lock().token_life = Duration::from_millis(50);
    let session = cloud.session().await;
    cloud.state.lock().token_life = Duration::from_secs(3600);
    tokio::time::sleep(Duration::from_millis(60)).await;
    assert_eq!(post(&session).await.unwrap().status, 200);
    assert_eq!((cloud.logins().len(), cloud.seen().len()), (2, 1));
}

#[tokio::test]
async fn requests_that_meet_a_revoked_token_share_one_login() {
    let cloud = agreeable().await;
    let session = cloud.session().await;
    cloud.state.lock().tokens.clear();
    for response in join_all((0..40).map(|_| post(&session))).await {
        assert_eq!(response.unwrap().status, 200);
    }
    assert_eq!(cloud.logins().len(), 2);
}

#[tokio::test]
async fn a_changed_password_fails_requests_for_certain_and_does_not_flood_keystone() {
    let cloud = agreeable().await;
    let session = cloud.session().await;
    cloud.state.lock().tokens.clear();
    cloud.state.lock().password = "another";
    for response in join_all((0..40).map(|_| post(&session))).await {
        assert_eq!(response.unwrap_err().code, Fault::FAILED);
    }
    assert!(cloud.logins().len() < 10);
}

#[tokio::test]
async fn tokens_are_validated_with_or_without_the_right_to() {
    let cloud = agreeable().await;
    let (service, user) = (cloud.session().await, cloud.session().await);
    let secret = user.token().await.unwrap();
    for may_validate in [true, false] {
        cloud.state.lock().may_validate = may_validate;
        let token = service.validate_token(&secret).await.unwrap().unwrap();
        assert_eq!((token.project_id.as_deref(), &token.roles[0][..]), (Some("p1"), "member"));
        for bad in ["made-up", "", "line\nbreak"] {
            assert!(service.validate_token(bad).await.unwrap().is_none());
        }
    }
}

#[tokio::test]
async fn a_users_session_outlives_its_token_only_through_a_trust() {
    let cloud = agreeable().await;
    let service = cloud.session().await;
    let secret = cloud.session().await.token().await.unwrap();
    let user = service.for_token(&service.validate_token(&secret).await.unwrap().unwrap()).unwrap();
    let trust = user.create_trust("trustee", "marker").await.unwrap();
    let lasting = user.renewed_by(&cloud.config().with_trust(&trust)).unwrap();
    assert_eq!(cloud.seen()[0].headers["x-auth-token"], secret);
    assert_eq!(cloud.seen()[0].body["trust"]["trustee_user_id"], "trustee");
    assert_eq!(cloud.logins().len(), 2);

    cloud.state.lock().tokens.remove(&secret);
    assert_eq!(post(&user).await.unwrap().status, 401);
    assert_eq!(post(&lasting).await.unwrap().status, 200);
    assert_eq!(cloud.logins()[2]["auth"]["scope"]["OS-TRUST:trust"]["id"], "t1");
    lasting.delete_trust(&trust).await.unwrap();
    assert_eq!(cloud.paths().last().unwrap(), "/v3/OS-TRUST/trusts/t1");
}
