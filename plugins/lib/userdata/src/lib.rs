//! The user data that a server boots with. Pure: it makes no call to the host.
//!
//! The names and types of the parts, and the files that they become in the guest,
//! are those that heat-cfntools and os-collect-config look for.

mod ignition;
pub mod mime;

use mime::Part;
use serde_json::{Map, Value};

const AGENT_FILE: &str = "x-cfninitdata";

/// What goes to the guest beside the template's own user data.
#[derive(Debug, Clone, Copy)]
pub struct Guest<'a> {
    /// The resource's metadata.
    pub metadata: &'a Map<String, Value>,
    /// The account that cloud-init sets up in place of the image's default one.
    pub user: Option<&'a str>,
}

impl Guest<'_> {
    /// User data for heat-cfntools: `script` is saved, run and logged at first boot.
    /// `cfn_url` is where the tools poll for metadata, if anything listens.
    pub fn cfn_tools(&self, script: &str, cfn_url: Option<&str>) -> String {
        let mut parts = self.opening_parts();
        parts.push(Part::text("cfn-userdata", AGENT_FILE, script));
        let runner = include_str!("../guest/run_user_data.sh");
        parts.push(Part::text("loguserdata.py", "x-shellscript", runner));
        parts.extend(self.metadata_part());
        parts.push(Part::text("cfn-metadata-server", AGENT_FILE, cfn_url.unwrap_or_default()));
        parts.push(Part::text("cfn-boto-cfg", AGENT_FILE, &boto_config(cfn_url)));
        mime::join(&parts)
    }

    /// User data for os-collect-config. The parts of a multipart `content` are taken
    /// over, and an Ignition config stays one.
    ///
    /// # Errors
    /// If an Ignition config has no place for more files.
    pub fn software_config(&self, content: &str) -> Result<String, String> {
        if let Some(config) = ignition::Config::parse(content) {
            return match self.metadata_text() {
                Some(metadata) => config.with_metadata(&metadata),
                None => Ok(content.to_owned()),
            };
        }
        let mut parts = self.opening_parts();
        // cloud-init tells the type of a text/plain part by its first line.
        parts
            .extend(mime::split(content).unwrap_or_else(|| vec![Part::text("", "plain", content)]));
        parts.extend(self.metadata_part());
        Ok(mime::join(&parts))
    }

    fn opening_parts(&self) -> Vec<Part> {
        let mut config = "output: {all: '| tee -a /var/log/cloud-init-output.log'}\n".to_owned();
        if let Some(user) = self.user {
            config += &format!("user: {}\n", Value::from(user));
        }
        vec![
            Part::text("cloud-config", "cloud-config", &config),
            Part::text("boothook.sh", "cloud-boothook", include_str!("../guest/boothook.sh")),
            Part::text("part-handler.py", "part-handler", include_str!("../guest/part_handler.py")),
        ]
    }

    fn metadata_text(&self) -> Option<String> {
        (!self.metadata.is_empty()).then(|| Value::Object(self.metadata.clone()).to_string())
    }

    fn metadata_part(&self) -> Option<Part> {
        self.metadata_text().map(|text| Part::text("cfn-init-data", AGENT_FILE, &text))
    }
}

/// The settings that point the tools' AWS library at the orchestration service.
fn boto_config(cfn_url: Option<&str>) -> String {
    let (scheme, rest) = cfn_url.and_then(|url| url.split_once("://")).unwrap_or_default();
    let authority = rest.split('/').next().unwrap_or_default();
    let host = match authority.strip_prefix('[') {
        Some(address) => address.split(']').next(),
        None => authority.split(':').next(),
    };
    format!(
        "[Boto]\ndebug = 0\nis_secure = {}\nhttps_validate_certificates = 1\n\
         cfn_region_name = heat\ncfn_region_endpoint = {}\n",
        u8::from(scheme == "https"),
        host.unwrap_or_default()
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn names(message: &str) -> Vec<&str> {
        let values = message.lines().filter_map(|line| line.split_once("; filename="));
        values.map(|(_, name)| name.trim_matches('"')).collect()
    }

    fn with_metadata<T>(metadata: Value, build: impl Fn(Guest) -> T) -> T {
        build(Guest { metadata: metadata.as_object().unwrap(), user: None })
    }

    #[test]
    fn the_cfn_tools_get_their_files_after_the_handler_that_saves_them() {
        let message = with_metadata(json!({"a": 1}), |guest| guest.cfn_tools("#!/bin/sh", None));
        let expected = "cloud-config boothook.sh part-handler.py cfn-userdata loguserdata.py \
                        cfn-init-data cfn-metadata-server cfn-boto-cfg";
        assert_eq!(names(&message).join(" "), expected);
    }

    #[test]
    fn empty_metadata_makes_no_part() {
        let message = with_metadata(json!({}), |guest| guest.cfn_tools("", None));
        assert!(!names(&message).contains(&"cfn-init-data"));
    }

    #[test]
    fn boto_is_given_the_host_and_the_scheme() {
        let config = boto_config(Some("https://[fd00::1]:8000/v1/"));
        assert!(config.contains("is_secure = 1\n") && config.ends_with("endpoint = fd00::1\n"));
        let config = boto_config(Some("http://heat.example:8000/v1/"));
        assert!(config.contains("is_secure = 0\n") && config.ends_with("= heat.example\n"));
    }

    #[test]
    fn software_config_takes_over_the_parts_of_a_message() {
        let content = mime::join(&[Part::text("one", "plain", "é"), Part::text("two", "x", "2")]);
        let message = with_metadata(json!({"a": 1}), |guest| guest.software_config(&content));
        assert_eq!(names(&message.unwrap())[3..], ["one", "two", "cfn-init-data"]);
    }

    #[test]
    fn an_ignition_config_gains_the_metadata_as_files() {
        let content = r#"{"ignition": {"version": "3.0.0"}, "storage": {"files": [{}]}}"#;
        let config = with_metadata(json!({"a": 1}), |guest| guest.software_config(content));
        let config: Value = serde_json::from_str(&config.unwrap()).unwrap();
        let file = &config["storage"]["files"][1];
        assert_eq!(file["path"], "/var/lib/heat-cfntools/cfn-init-data");
        assert_eq!(file["contents"]["source"], "data:,%7B%22a%22%3A1%7D");
    }

    #[test]
    fn an_ignition_config_with_no_place_for_files_is_refused() {
        let content = r#"{"ignition": {"version": "3.0.0"}, "storage": []}"#;
        let error = with_metadata(json!({"a": 1}), |guest| guest.software_config(content));
        assert_eq!(error.unwrap_err(), "Ignition's \"storage\" must be a map");
    }
}
