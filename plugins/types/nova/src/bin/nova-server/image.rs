//! Which image the server runs.
//!
//! An image's name can pass to a newer image, and an image can be retired. Neither
//! is a change to the server, so what the name stood for at the time is remembered.

use cresset_sdk::prelude::*;
use nova::Server;
use nova::catalog::{IMAGE, image_id};

const KEY: &str = "image";

/// The image that the server was last built from.
#[derive(Properties)]
pub struct BuiltFrom {
    /// As the template names it.
    given: Option<String>,
    /// The name that the template had for it before, to which a rollback goes back.
    formerly: Option<String>,
    /// Its id.
    id: Option<String>,
    /// The snapshot image that has been restored in its place.
    restored: Option<String>,
}

impl BuiltFrom {
    pub fn load() -> Result<Self> {
        context::data(KEY)
    }

    pub fn save(given: Option<&str>, id: Option<&str>) -> Result<()> {
        let (given, id) = (given.map(From::from), id.map(From::from));
        let same = Some(Self::load()?).filter(|old| old.id == id);
        let (formerly, restored) = same.map_or((None, None), |old| {
            (if old.given == given { old.formerly } else { old.given }, old.restored)
        });
        let built = Self { given, formerly, id, restored };
        context::set_data(KEY, built.to_value())
    }

    /// Notes the image of a server that is taken over. An adopted one was built from its template,
    /// whatever that name means by now. Of one that was made by hand, that is not known.
    pub fn import(given: Option<&str>, server: &Server, existing: &Existing) -> Result<()> {
        let live = Some(image_id(server.body())).filter(|id| !id.is_empty());
        let earlier = Self::from_value(existing.data.at(KEY)).ok();
        let is_built_from = match (given, earlier) {
            (Some(_), _) if context::operation() == "ADOPT" => true,
            (Some(image), Some(earlier)) => earlier.runs(server, image)?,
            _ => false,
        };
        Self::save(given.filter(|_| is_built_from), live)
    }

    pub fn save_restored(image: &str) -> Result<()> {
        context::set_data(
            KEY,
            Self { restored: Some(image.to_owned()), ..Self::load()? }.to_value(),
        )
    }

    /// The id that this name stood for, if the server was built from it.
    pub fn remembered(&self, image: &str) -> Option<&str> {
        let formerly = self.formerly.as_deref().filter(|_| context::is_rolling_back());
        self.id.as_deref().filter(|_| [self.given.as_deref(), formerly].contains(&Some(image)))
    }

    /// The id of an image that the template names.
    pub fn resolve(&self, image: &str) -> Result<String> {
        self.remembered(image).map_or_else(|| IMAGE.find(image), |id| Ok(id.to_owned()))
    }

    /// The id of the image that the server counts as running.
    pub fn current<'a>(&'a self, server: &'a Server) -> &'a str {
        let live = image_id(server.body());
        let stands_in = live.is_empty() || self.restored.as_deref() == Some(live);
        self.id.as_deref().filter(|_| stands_in).unwrap_or(live)
    }

    /// Whether the server runs an image that the template names.
    pub fn runs(&self, server: &Server, image: &str) -> Result<bool> {
        let id = self.resolve(image).unless(ErrorKind::NotFound)?;
        Ok(id.is_some_and(|id| id == self.current(server)))
    }
}
