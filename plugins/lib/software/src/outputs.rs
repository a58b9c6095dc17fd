//! What a guest's answer makes of a deployment.

use cresset_sdk::prelude::*;

const STATUS_CODE: &str = "deploy_status_code";

/// The outputs that every deployment has.
pub const STANDARD: [&str; 3] = ["deploy_stdout", "deploy_stderr", STATUS_CODE];

/// The changes to a deployment that has these outputs so far, and whose config
/// declares these, when its guest answers.
pub fn after_answer(answer: &Value, declared: &[Value], so_far: &Value) -> Value {
    let mut values = so_far.as_object().cloned().unwrap_or_default();
    let mut failures = Vec::new();
    let code = python::str(answer.at(STATUS_CODE));
    if !matches!(code.as_str(), "0" | "0.0" | "" | "None" | "False") {
        failures
            .push(format!("{STATUS_CODE} : Deployment exited with non-zero status code: {code}"));
    }
    for output in declared {
        let name = output.text("name");
        let Some(value) = answer.get(name) else { continue };
        values.insert(name.to_owned(), value.clone());
        if output.at("error_output") == true {
            failures.push(format!("{name} : {}", python::str(value)));
        }
    }
    values.extend(STANDARD.map(|name| (name.to_owned(), answer.at(name).clone())));
    let (status, reason) = match failures.is_empty() {
        true => ("COMPLETE", "Outputs received".to_owned()),
        false => ("FAILED", failures.join(", ")),
    };
    json!({"output_values": values, "status": status, "status_reason": reason})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_declared_outputs_are_kept() {
        let answer = json!({"version": "1.0", "other": 1, "deploy_status_code": "0"});
        let changes = after_answer(&answer, &[json!({"name": "version"})], &Value::Null);
        assert_eq!(changes["status"], "COMPLETE");
        assert_eq!(changes["output_values"]["version"], "1.0");
        assert_eq!(changes["output_values"].get("other"), None);
    }

    #[test]
    fn a_status_code_and_an_error_output_both_show_in_the_reason() {
        let declared = [json!({"name": "oops", "error_output": true})];
        let changes =
            after_answer(&json!({"oops": "bad", "deploy_status_code": 3}), &declared, &Value::Null);
        assert_eq!(changes["status"], "FAILED");
        assert!(changes.text("status_reason").ends_with("status code: 3, oops : bad"));
    }
}
