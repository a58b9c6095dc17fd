//! The two types that give roles to a user or a group which they do not own.

/// Implements `Resource` for a struct with `roles`, and a field that names their holder.
#[macro_export]
macro_rules! assignment {
    ($type:ident, $name:literal, $holder:ident, $collection:literal, $kind:expr) => {
        fn holder(properties: &Value) -> Result<$crate::Holder<'_>> {
            let id = rest::references::id(&$kind, properties.text(stringify!($holder)))?;
            Ok($crate::Holder { collection: $collection, id, properties })
        }

        #[resource]
        impl Resource for $type {
            const NAME: &str = $name;
            const FOR_ADMINS: bool = true;
            const CAPABILITIES: &[Capability] = &[
                $crate::TO_FIND_ROLES,
                $kind.allow_list(),
                $crate::to_link(concat!("/projects/{ref}/", $collection, "/{ref}/roles/{ref}")),
                $crate::to_link(concat!("/domains/{ref}/", $collection, "/{ref}/roles/{ref}")),
            ];

            fn validate(draft: &mut Draft) -> Result<()> {
                $crate::validate(draft)
            }

            fn create(&self) -> Result<Outcome> {
                let id = Some(rest::references::find(&$kind, &self.$holder)?);
                $crate::Holder { collection: $collection, id, properties: &self.to_value() }
                    .settle()?;
                Ok(Outcome::new())
            }

            fn update(&self, old: &Self) -> Result<Outcome> {
                holder(&old.to_value())?.known()?;
                self.create()
            }

            fn effects(&self, _: &Plan) -> Result<Effects> {
                Ok(Effects::contained())
            }

            fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
                holder(draft.get(""))?.claims(held)
            }

            fn observe(&self) -> Result<Observation> {
                holder(&self.to_value())?.observe(Observation::present())
            }

            fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
                if !existing.external {
                    holdings::adopt(&holder(&self.to_value())?.known()?)?;
                }
                Ok(Outcome::new())
            }

            fn prepare_replace(&self) -> Result<()> {
                $crate::make_way()
            }

            fn undo_replace(&self) -> Result<()> {
                self.create().map(drop)
            }

            fn delete(&self) -> Result<()> {
                holder(&self.to_value())?.known()?;
                holdings::release::<$crate::Link>(|_| true)
            }
        }
    };
}
