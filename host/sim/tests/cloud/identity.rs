use cresset_sim::{ADMIN, ALT, DEMO, READER, Sim};
use serde_json::json;

use crate::client::{Cloud, NETWORKS, SERVERS, TOKENS, VOLUMES, login};

#[test]
fn an_expired_revoked_or_foreign_token_is_refused() {
    let mut cloud = Cloud::new();
    let revocation =
        cloud.request("DELETE", TOKENS).header("x-subject-token", &cloud.token).send().unwrap();
    assert_eq!(revocation.status(), 204);
    assert_eq!(cloud.status("GET", SERVERS), 401);

    cloud.token = Cloud::on(&Sim::in_memory(), &DEMO).token;
    assert_eq!(cloud.status("GET", SERVERS), 401);

    cloud.sim.configure(|settings| settings.token_lifetime_ms = 0).unwrap();
    assert_eq!(Cloud::on(&cloud.sim, &DEMO).status("GET", SERVERS), 401);
}

#[test]
fn a_project_sees_nothing_of_another() {
    let demo = Cloud::new();
    let (alt, admin) = (Cloud::on(&demo.sim, &ALT), Cloud::on(&demo.sim, &ADMIN));
    demo.boot(json!({"name": "mine"}));
    demo.make(VOLUMES, json!({"size": 1, "name": "mine"}));
    demo.make(NETWORKS, json!({"name": "mine"}));
    for (kind, collection) in [("servers", SERVERS), ("volumes", VOLUMES), ("networks", NETWORKS)] {
        let path = format!("{collection}/{}", demo.id_of(kind, "mine"));
        assert_eq!(
            [alt.status("GET", &path), alt.status("DELETE", &path), admin.status("GET", &path)],
            [404, 404, 200]
        );
        assert_eq!(alt.get(&format!("{collection}?name=mine"))[kind], json!([]));
    }
    assert_eq!(alt.status("GET", &format!("/object-store/v1/AUTH_{}", DEMO.project_id())), 403);
}

#[test]
fn a_reader_only_reads() {
    let reader = Cloud::on(&Sim::in_memory(), &READER);
    assert_eq!(reader.status("GET", NETWORKS), 200);
    assert_eq!(reader.send("POST", NETWORKS, json!({"network": {}})).0, 403);
}

#[test]
fn the_catalog_gains_an_endpoint_with_the_tokens_project() {
    let cloud = Cloud::new();
    cloud.sim.set_endpoint("orchestration", "http://127.0.0.1:8004/v1/{project_id}");
    let token = cloud.ok("POST", TOKENS, login(&ALT));
    let heat = token["token"]["catalog"]
        .as_array()
        .unwrap()
        .iter()
        .find(|service| service["name"] == "heat")
        .unwrap();
    assert_eq!(
        heat["endpoints"][0]["url"],
        format!("http://127.0.0.1:8004/v1/{}", ALT.project_id())
    );
}

#[test]
fn an_administrator_can_add_a_tenant() {
    let admin = Cloud::on(&Sim::in_memory(), &ADMIN);
    let account = cresset_sim::Account { user: "new", project: "new", ..DEMO };
    let project = admin.make("/identity/v3/projects", json!({"name": "new"}));
    let user =
        admin.make("/identity/v3/users", json!({"name": "new", "password": account.password}));
    assert_eq!(admin.send("POST", TOKENS, login(&account)).0, 401);

    let role =
        admin.get("/identity/v3/roles?name=member")["roles"][0]["id"].as_str().unwrap().to_owned();
    assert_eq!(
        admin.status("PUT", &format!("/identity/v3/projects/{project}/users/{user}/roles/{role}")),
        204
    );
    assert_eq!(Cloud::on(&admin.sim, &account).get(SERVERS)["servers"], json!([]));
}
