//! All that an operator needs to judge a plugin, gathered without running it.

use cresset_contract::{MANIFEST_FORMAT, Manifest, TypeManifest};
use cresset_pack::file::PluginFile;
use cresset_pack::sign::{self, PublicKey};
use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::describe::describe_type;
use crate::{Error, Grants, Right, SchemaChange, changes, check_manifest};

/// A plugin's identity, schemas and rights.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// The plugin's name.
    pub name: String,
    /// Its version.
    pub version: Version,
    /// The hash of its code and manifest.
    pub digest: String,
    /// The key whose valid signature it carries.
    #[schemars(with = "Option<String>")]
    pub signer: Option<PublicKey>,
    /// The version against which rights are marked as new.
    pub compared_with: Option<Version>,
    /// Its types.
    pub types: Vec<TypeReport>,
    /// How its schemas differ from those of the version compared with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<SchemaChange>,
    /// The stacks whose templates this version would refuse, as a host has found them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub broken_stacks: Vec<BrokenStack>,
    /// What the policy says about it to no effect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// A stack that could not be updated to a plugin's new version with the template that it has.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BrokenStack {
    /// The project's id.
    pub project: String,
    /// The root stack's name.
    pub stack: String,
    /// The first error.
    pub cause: String,
}

/// One type in a [`Report`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TypeReport {
    /// What the manifest says.
    pub manifest: TypeManifest,
    /// What it asks for, in words.
    pub rights: Vec<Right>,
}

impl Report {
    /// Reports on a file. One with a bad manifest or a bad signature is an error.
    pub fn of_file(bytes: &[u8]) -> Result<Self, Error> {
        let file = PluginFile::parse(bytes)?;
        let keys = examine(&file)?.map_err(|error| Error::Forbidden(error.to_string()))?;
        Ok(Self::new(&file.manifest, &file.digest(), keys.first().copied(), &Grants::default()))
    }

    pub(crate) fn new(
        manifest: &Manifest,
        digest: &str,
        signer: Option<PublicKey>,
        grants: &Grants,
    ) -> Self {
        let report = |of: &TypeManifest| TypeReport {
            manifest: of.clone(),
            rights: describe_type(of, grants),
        };
        Self {
            name: manifest.name.clone(),
            version: manifest.version.clone(),
            digest: digest.to_owned(),
            signer,
            compared_with: None,
            types: manifest.types.iter().map(report).collect(),
            changes: Vec::new(),
            broken_stacks: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Marks the rights that an earlier version did not have, or had with less risk, and notes
    /// what has changed in the schemas.
    pub fn compare_with(&mut self, earlier: &Manifest) {
        self.compared_with = Some(earlier.version.clone());
        self.changes = changes::between(earlier, &self.manifest());
        for of in &mut self.types {
            let before = earlier.types.iter().find(|before| before.name == of.manifest.name);
            let had = before.map(|before| describe_type(before, &Grants::default()));
            for right in &mut of.rights {
                let covers = |old: &Right| {
                    old.text == right.text && right.dangers.iter().all(|d| old.dangers.contains(d))
                };
                right.new = !had.iter().flatten().any(covers);
            }
        }
    }

    /// The manifest that it was made from.
    pub fn manifest(&self) -> Manifest {
        let types = self.types.iter().map(|of| of.manifest.clone()).collect();
        let (name, version) = (self.name.clone(), self.version.clone());
        Manifest { format: MANIFEST_FORMAT, name, version, types }
    }

    /// The rights of all its types.
    pub fn rights(&self) -> impl Iterator<Item = &Right> {
        self.types.iter().flat_map(|of| &of.rights)
    }
}

/// Checks a file's manifest, then gives what its signature shows.
pub(crate) fn examine(file: &PluginFile<'_>) -> Result<Result<Vec<PublicKey>, sign::Error>, Error> {
    check_manifest(&file.manifest)?;
    Ok(sign::signers(file))
}
