//! Ignition configs, which CoreOS guests read in place of cloud-init's formats.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value, json};

const METADATA_PATHS: [&str; 2] =
    ["/var/lib/heat-cfntools/cfn-init-data", "/var/lib/cloud/data/cfn-init-data"];

/// A parsed Ignition config.
pub(crate) struct Config {
    document: Map<String, Value>,
    /// Before version 3, each file names its file system.
    names_file_systems: bool,
}

impl Config {
    /// None if the text is anything else.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let document: Map<String, Value> = serde_json::from_str(text).ok()?;
        let version = document.get("ignition")?.get("version")?.as_str()?;
        let names_file_systems = version.starts_with("2.");
        Some(Self { document, names_file_systems })
    }

    /// The config, with the metadata added to the files that it writes.
    pub(crate) fn with_metadata(mut self, metadata: &str) -> Result<String, String> {
        let storage = self.document.entry("storage").or_insert_with(|| json!({}));
        let storage = storage.as_object_mut().ok_or("Ignition's \"storage\" must be a map")?;
        let files = storage.entry("files").or_insert_with(|| json!([]));
        let files = files.as_array_mut().ok_or("Ignition's \"storage.files\" must be a list")?;
        let source = format!("data:,{}", utf8_percent_encode(metadata, NON_ALPHANUMERIC));
        for path in METADATA_PATHS {
            let mut file = json!({
                "path": path,
                "mode": 0o640,
                "user": { "name": "root" },
                "group": { "name": "root" },
                "contents": { "source": source },
            });
            if self.names_file_systems {
                file["filesystem"] = "root".into();
            }
            files.push(file);
        }
        Ok(Value::Object(self.document).to_string())
    }
}
