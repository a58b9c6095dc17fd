//! `OS::Glance::WebImage`.

#![cfg_attr(not(test), no_main)]

mod state;

use cresset_sdk::prelude::*;
use python::as_texts;

use self::state::IMAGE;

const LABELS: [&str; 5] = ["architecture", "os_distro", "os_version", "kernel_id", "ramdisk_id"];

/// An image that Glance downloads from a URL.
#[derive(Properties)]
struct WebImage {
    /// The URL.
    #[property(local)]
    location: String,
    /// The format of its disk.
    #[property(one_of = ["ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop"])]
    disk_format: String,
    /// The format around the disk.
    #[property(one_of = ["ami", "ari", "aki", "bare", "ovf", "ova", "docker"])]
    container_format: String,
    /// Its name.
    name: Option<String>,
    /// Its id. Glance never gives one out twice, so a replacement needs another. Default: a new UUID.
    id: Option<String>,
    /// Whether servers can be made from it.
    #[property(default = true, update_allowed, local)]
    active: bool,
    /// Who can see it.
    #[property(default = "private", one_of = ["public", "private", "community", "shared"], update_allowed)]
    visibility: String,
    /// The ids of the projects that a `shared` one is offered to.
    #[property(update_allowed, local)]
    members: Vec<String>,
    /// The id of the project that is to own it. For administrators only.
    #[property(update_allowed)]
    owner: Option<String>,
    /// Whether Glance refuses to delete it, even for the stack.
    #[property(default = false, update_allowed, local)]
    protected: bool,
    /// The smallest disk that it boots from, in GiB.
    #[property(default = 0, range(min = 0))]
    min_disk: i64,
    /// The least memory that it boots with, in MiB.
    #[property(default = 0, range(min = 0))]
    min_ram: i64,
    /// Its tags.
    #[property(type = "list", update_allowed, unset = [])]
    tags: Vec<String>,
    /// The processor that it is for.
    #[property(update_allowed, local)]
    architecture: Option<String>,
    /// Its operating system.
    #[property(update_allowed, local)]
    os_distro: Option<String>,
    /// The version of that.
    #[property(update_allowed, local)]
    os_version: Option<String>,
    /// The id of the kernel for an `ami`.
    #[property(
        pattern = "^([0-9a-fA-F]){8}-([0-9a-fA-F]){4}-([0-9a-fA-F]){4}-([0-9a-fA-F]){4}-([0-9a-fA-F]){12}$"
    )]
    #[property(update_allowed, local)]
    kernel_id: Option<String>,
    /// The id of the RAM disk for an `ami`.
    #[property(
        pattern = "^([0-9a-fA-F]){8}-([0-9a-fA-F]){4}-([0-9a-fA-F]){4}-([0-9a-fA-F]){4}-([0-9a-fA-F]){12}$"
    )]
    #[property(update_allowed, local)]
    ramdisk_id: Option<String>,
    /// Further properties.
    #[property(default = {}, update_allowed, local)]
    extra_properties: Object,
}

#[derive(Attributes)]
struct WebImageAttributes {
    /// All that Glance says of it.
    #[attribute(live, from = "")]
    show: Object,
}

impl WebImage {
    /// What Glance keeps as the image's own properties.
    fn labels(&self) -> Object {
        let (given, mut all) = (self.to_value(), as_texts(&self.extra_properties));
        let named = LABELS.iter().filter(|name| !given.text(name).is_empty());
        all.extend(named.map(|name| ((*name).to_owned(), given[name].clone())));
        all
    }

    /// Protection comes last, so that an image which fails can be deleted.
    fn finish(&self, image: &Handle) -> Result<()> {
        state::set_members(image, &self.members)?;
        state::set_active(image, self.active)?;
        if image.read()?["protected"] != self.protected {
            image.update(json!({"protected": self.protected}))?;
        }
        Ok(())
    }
}

#[resource]
impl Rest for WebImage {
    const NAME: &str = "OS::Glance::WebImage";
    const KIND: Kind = IMAGE;
    const CAPABILITIES: &[Capability] = &[
        IMAGE.allow("POST", "/{own:image}/import"),
        IMAGE.allow("POST", "/{own:image}/actions/deactivate"),
        IMAGE.allow("POST", "/{own:image}/actions/reactivate"),
        IMAGE.allow("GET POST", "/{own:image}/members"),
        IMAGE.allow("DELETE", "/{own:image}/members/*"),
    ];
    type Attributes = WebImageAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        let formats = ["disk_format", "container_format"].map(|name| draft.get(name).text(""));
        let is_amazons = formats.iter().any(|format| ["ami", "ari", "aki"].contains(format));
        if is_amazons && formats[0] != formats[1] && !formats.contains(&"") {
            return Err(Error::invalid(
                "with ami, ari or aki, disk_format and container_format must be the same",
            ));
        }
        match draft.is_given("members")
            && !matches!(draft.get("visibility").text(""), "shared" | "")
        {
            true => Err(Error::invalid("\"members\" needs the visibility shared")),
            false => Ok(()),
        }
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        if fields.get("id").is_none() {
            fields.set("id", context::resource_id());
        }
        self.labels().into_iter().for_each(|(name, value)| fields.send(&name, value));
        Ok(())
    }

    fn created(&self, image: &Handle) -> Result<()> {
        state::download(image, &self.location)?;
        self.finish(image)
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let verdict = rest::plan(self, plan)?;
        let keeps_id = plan
            .new
            .get("id")
            .as_str()
            .is_some_and(|id| Some(id) == context::physical_id().as_deref());
        Ok(match verdict.change {
            Change::Replace if keeps_id => Verdict::new(Change::Refuse)
                .property("id")
                .reason("this needs a new image, and Glance never gives out an id twice"),
            Change::Replace if self.protected && context::health() == Health::Sound => {
                Verdict::new(Change::Refuse)
                    .property("protected")
                    .reason("this needs a new image; first take the protection off the old one")
            }
            _ => verdict,
        })
    }

    /// Only a shared image has members, so they leave before it changes and join afterwards.
    fn update(&self, old: &Self) -> Result<Outcome> {
        let image = IMAGE.physical()?;
        if self.visibility != "shared" {
            state::set_members(&image, &[])?;
        }
        state::set_labels(&image, &old.labels(), &self.labels())?;
        let outcome = rest::update(self, old)?;
        self.finish(&image).map(|()| outcome)
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        let Some(image) = IMAGE.owned().pop() else { return Ok(()) };
        drift.compare("protected");
        for name in LABELS.iter().filter(|name| self.labels().contains_key(**name)) {
            drift.compare_with(name, &drift.body[name].clone(), &self.labels()[*name]);
        }
        let live = |name: &String| Some((name.clone(), drift.body.get(name)?.clone()));
        let extras = Object::from_iter(self.extra_properties.keys().filter_map(live));
        if extras != as_texts(&self.extra_properties) {
            drift.report("extra_properties", extras);
        }
        drift.compare_with(
            "active",
            &(drift.body["status"] == "active").into(),
            &self.active.into(),
        );
        let members = state::members(&image, &drift.body)?;
        drift.compare_with("members", &members.into(), &self.members.to_value());
        Ok(())
    }

    /// A rollback takes back the protection with the image that it has made.
    fn delete(&self) -> Result<()> {
        if self.protected && context::is_rolling_back() {
            for image in IMAGE.owned() {
                image.update(json!({"protected": false})).unless(ErrorKind::NotFound)?;
            }
        }
        rest::delete::<Self>()
    }
}
