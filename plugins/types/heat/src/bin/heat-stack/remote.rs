//! A stack that another orchestration service runs, through Heat's API.

use cresset_sdk::prelude::*;
use sha2::{Digest as _, Sha256};

const SERVICE: &str = "orchestration";
const IDENTITY: &[&str] = &["identity"];
const IN_QUERIES: &[&str] = &["identity", "in_queries"];

const STACK: Kind = Kind::new("stack", SERVICE, "/stacks")
    .envelope("stack")
    .list_key("stacks")
    .id_fields(&["stack_name", "id"])
    .marker_query(&[("tags", "{marker}")])
    .status_field("/stack_status")
    .fault_field("/stack_status_reason");

/// A stack that was adopted is in no ledger, since an export does not have its name.
pub const CAPABILITIES: Capability = Capability::all(&[
    STACK.allow("GET POST", "").privileges(IDENTITY),
    STACK.allow("GET PUT DELETE", "/*/*").privileges(IDENTITY),
    STACK.allow("PUT", "/*/*/preview").privileges(IN_QUERIES),
    STACK.allow("POST", "/*/*/actions").privileges(IDENTITY).undone_by_delete(),
    STACK.allow("GET POST DELETE", "/*/*/snapshots/**").privileges(IDENTITY).undone_by_delete(),
    STACK.allow("GET POST", "/*/*/snapshots").privileges(IDENTITY).undone_by_delete(),
    Capability::route(SERVICE, "POST", "/validate").privileges(IN_QUERIES),
]);

/// Private data: the stack, as `NAME/ID`.
const ADDRESS: &str = "stack";
/// Private data: a digest of the files and the environment that it was last given.
const INHERITED: &str = "inherited";
const GONE: &str = "DELETE_COMPLETE";

/// Why no request can reach the service, if none can.
pub fn obstacle(region: &str) -> Result<Option<String>> {
    let missing = format!("public endpoint for orchestration service in {region} region not found");
    match cloud::service(SERVICE) {
        Ok(service) => Ok(service.is_none().then_some(missing)),
        Err(error) if error.message().starts_with("unknown region") => Ok(Some(missing)),
        // With no user, the template is only being looked over.
        Err(error) if context::user_id().is_empty() => Err(error),
        Err(error) => Ok(Some(error.message().to_owned())),
    }
}

/// What the service has against a template, if anything.
pub fn objection(template: &str) -> Result<Option<String>> {
    let mut body = inheritance()?;
    body["template"] = template.into();
    let answer = Request::new(SERVICE, Method::Post, "/validate").json(&body).send()?;
    Ok((!answer.is_success()).then(|| answer.message()))
}

fn inheritance() -> Result<Value> {
    let denied = || Error::new(ErrorKind::Denied, "the operator withholds the power elsewhere");
    Some(context::fact("inheritance")).filter(Value::is_object).ok_or_else(denied)
}

fn digest(value: &Value) -> String {
    Sha256::digest(value.to_string()).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The body of a create or an update. A rollback is this stack's to ask for.
fn request_for(properties: &Value) -> Result<Value> {
    let mut body = inheritance()?;
    for (field, property) in
        [("template", "template"), ("parameters", "parameters"), ("timeout_mins", "timeout")]
    {
        body[field] = properties[property].clone();
    }
    (body["disable_rollback"], body["tags"]) = (true.into(), cloud::marker("stack").into());
    Ok(body.without_nulls())
}

/// The resource's stack.
pub struct Remote(Handle);

impl Remote {
    /// None for a nested stack, and before the create.
    pub fn stored() -> Result<Option<Self>> {
        let noted = context::data::<Option<String>>(ADDRESS)?.map(|address| STACK.at(&address));
        Ok(noted.or_else(|| STACK.owned().pop()).map(Self))
    }

    fn note(stack: Handle) -> Result<Self> {
        context::set_data(ADDRESS, stack.id())?;
        context::set_physical_id(stack.id().rsplit('/').next().unwrap_or_default())?;
        context::set_data(INHERITED, digest(&inheritance()?))?;
        Ok(Self(stack))
    }

    pub fn create(properties: &Value) -> Result<()> {
        let mut body = request_for(properties)?;
        body["stack_name"] = context::physical_name().into();
        let marker = cloud::marker("stack");
        STACK
            .request(Method::Post)
            .json(&body)
            .ensure(|| Ok(STACK.find_marked(&marker)?.is_some()))?;
        let made = STACK
            .owned()
            .pop()
            .ok_or_else(|| Error::failed("the service has not said which stack it made"))?;
        Self::note(made)?.finish("CREATE")
    }

    pub fn import(id: &str) -> Result<()> {
        let found = STACK.list(&[("id", id)])?.into_iter().find(|stack| stack["id"] == id);
        let found =
            found.ok_or_else(|| Error::not_found(format!("the stack {id} could not be found")))?;
        Self::note(STACK.of(&found)?).map(drop)
    }

    fn finish(&self, action: &str) -> Result<()> {
        context::progress(&format!("waiting for the {} of {}", action.to_lowercase(), self.0));
        let (complete, failed) = (format!("{action}_COMPLETE"), format!("{action}_FAILED"));
        self.0
            .wait_until(&[&complete], &[&failed, "ROLLBACK_COMPLETE", "DELETE_FAILED", GONE])
            .map(drop)
    }

    /// Its body, or none if it has been deleted.
    fn read(&self) -> Result<Option<Value>> {
        Ok(self.0.get()?.filter(|body| body["stack_status"] != GONE))
    }

    /// What an update takes, as the service's own preview has it.
    pub fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let has_inherited = context::data::<Value>(INHERITED)? == digest(&inheritance()?);
        if has_inherited && !plan.failed && !plan.changes("template") && !plan.changes("parameters")
        {
            return Ok(Verdict::new(Change::Unchanged));
        }
        let threat = |reason: String| Ok(Verdict::new(Change::Destructive).reason(reason));
        if !plan.new.is_known("template") || !plan.new.is_known("parameters") {
            return threat("the remote stack may replace resources".to_owned());
        }
        let request = self.0.request(Method::Put, "/preview").query("show_nested", "True");
        let changes = match request.json(&request_for(plan.new.get(""))?).call() {
            Ok(mut preview) => preview["resource_changes"].take(),
            Err(error) => {
                return threat(format!(
                    "the remote stack may replace resources, as its preview failed: {error}"
                ));
            }
        };
        let lost = ["replaced", "deleted"].into_iter().flat_map(|fate| changes.items(fate));
        match Vec::from_iter(lost.map(|resource| resource.text("resource_name"))).join(", ") {
            none if none.is_empty() => {
                Ok(Verdict::new(Change::InPlace).reason("the remote stack is updated"))
            }
            names => threat(format!("the remote stack replaces or deletes {names}")),
        }
    }

    pub fn update(&self, properties: &Value) -> Result<()> {
        if self.read()?.is_none() {
            let advice =
                "a credential for another project or cloud takes a resource with another name";
            return Err(Error::not_found(format!("{} could not be found; {advice}", self.0)));
        }
        context::set_data(INHERITED, digest(&inheritance()?))?;
        self.0.request(Method::Put, "").json(&request_for(properties)?).repeatable()?;
        self.finish("UPDATE")
    }

    pub fn observe(&self) -> Result<Observation> {
        Ok(match self.read()? {
            None => Observation::gone(),
            Some(body) if body.text("stack_status").ends_with("FAILED") => {
                Observation::present().outage(self.0.failure(&body).message())
            }
            Some(_) => Observation::present(),
        })
    }

    /// Suspends or resumes it.
    pub fn act(&self, action: &str) -> Result<()> {
        let (request, word) = (self.0.request(Method::Post, "/actions"), action.to_uppercase());
        request
            .json(&json!({action: null}))
            .ensure(|| Ok(self.0.read()?.text("stack_status").starts_with(&word)))?;
        self.finish(&word)
    }

    pub fn snapshot(&self) -> Result<Value> {
        let name = cloud::marker(&format!("snapshot {}", context::uuid()));
        let mut look = || {
            let all = self.0.request(Method::Get, "/snapshots").call()?;
            Ok(all.items("snapshots").iter().find(|snapshot| snapshot["name"] == name).cloned())
        };
        let request = self.0.request(Method::Post, "/snapshots").json(&json!({"name": name}));
        let (mut snapshot, mut attempt) = (request.ensure_with(&mut look)?, 0);
        while snapshot.text("status").ends_with("IN_PROGRESS") {
            cloud::pause(attempt)?;
            (snapshot, attempt) = (look()?.unwrap_or_default(), attempt + 1);
        }
        if !snapshot.text("status").ends_with("COMPLETE") {
            return Err(Error::failed(format!(
                "the snapshot of {} failed: {}",
                self.0,
                snapshot.text("status_reason")
            )));
        }
        Ok(json!({"stack": self.0.id(), "snapshot_id": snapshot["id"]}))
    }

    pub fn restore(&self, saved: &Value) -> Result<()> {
        self.0
            .request(Method::Post, path!("/snapshots/{}/restore", saved.text("snapshot_id")))
            .repeatable()?;
        self.finish("RESTORE")
    }

    /// `key` is the one output that is wanted, if not all are.
    pub fn attribute(&self, name: &str, key: Option<&Value>) -> Result<Value> {
        let body = self.read()?.unwrap_or_default();
        let output = |it: &Value| (it.text("output_key").to_owned(), it["output_value"].clone());
        let has_failed =
            |it: &&Value| Some(&it["output_key"]) == key && it["output_error"].is_string();
        if let Some(failed) = body.items("outputs").iter().find(has_failed) {
            return Err(Error::failed(format!(
                "an output of {}: {}",
                self.0,
                failed.text("output_error")
            )));
        }
        Ok(match name {
            "outputs" => body.items("outputs").iter().map(output).collect(),
            "stack_name" => body["stack_name"].clone(),
            _ => body,
        })
    }
}

pub fn delete_snapshot(saved: &Value) -> Result<()> {
    let Some(stack) = saved["stack"].as_str().map(|address| Remote(STACK.at(address))) else {
        return Ok(());
    };
    let request =
        stack.0.request(Method::Delete, path!("/snapshots/{}", saved.text("snapshot_id")));
    stack.read()?.map_or(Ok(()), |_| request.remove())
}

/// Heat goes on showing a stack that it has deleted.
pub fn delete() -> Result<()> {
    let Some(remote) = Remote::stored()? else { return Ok(()) };
    if remote.read()?.is_some() {
        remote.0.request(Method::Delete, "").remove()?;
        remote.finish("DELETE").unless(ErrorKind::NotFound)?;
    }
    remote.0.release()
}
