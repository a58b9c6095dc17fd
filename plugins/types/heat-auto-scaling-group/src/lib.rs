//! `OS::Heat::AutoScalingGroup`.

use cresset_sdk::prelude::*;
use cresset_sdk::signals::{Message, Sender};
use cresset_sdk::stacks::Child;
use group::scaling::Adjustment;
use group::{Definition, MOST_MEMBERS, Members, Rollout};

/// The private data that holds the time until which signals are ignored.
const COOL_UNTIL: &str = "cool_until";

/// A number of like resources that scaling policies can change, within bounds.
///
/// Failed members leave first, then the oldest. `resource.N` is the member that is
/// Nth from the oldest, and `resource.N.NAME` one of its attributes.
#[derive(Properties)]
#[property(update_allowed)]
struct AutoScalingGroup {
    /// What each member is, written as a resource of a template.
    #[property(required)]
    resource: Object,
    /// The most members that it may have.
    #[property(range(min = 0))]
    max_size: u64,
    /// The fewest members that it may have.
    #[property(range(min = 0))]
    min_size: u64,
    /// Seconds after a change of size in which it ignores signals.
    cooldown: Option<i64>,
    /// The size that a create or an update gives it. Without it, a create gives it
    /// `min_size`, and an update keeps its size.
    desired_capacity: Option<i64>,
    /// How the members change when `resource` does.
    #[property(default = {"min_in_service": 0, "max_batch_size": 1, "pause_time": 0})]
    rolling_updates: Rollout,
}

#[derive(Attributes)]
struct GroupAttributes {
    /// How many members are in service.
    #[attribute(live)]
    current_size: u64,
    /// The attribute that the path names, of each member by its name.
    #[attribute(live)]
    outputs: Object,
    /// The attribute that the path names, of each member from the oldest.
    #[attribute(live)]
    outputs_list: Vec<Value>,
    /// The reference of each member, from the oldest.
    #[attribute(live)]
    refs: Vec<Value>,
    /// The reference of each member, by its name.
    #[attribute(live)]
    refs_map: Object,
}

/// A name that no other member has had: 12 letters and digits, starting with a letter.
fn new_name(_: &Members) -> String {
    const SYMBOLS: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
    let symbol = |(position, byte): (usize, u8)| {
        char::from(SYMBOLS[usize::from(byte) % if position == 0 { 16 } else { 32 }])
    };
    context::random(12).into_iter().enumerate().map(symbol).collect()
}

impl AutoScalingGroup {
    fn define(&self) -> impl Fn(&str) -> Definition + use<> {
        let definition = Definition::new(&self.resource.clone().into());
        move |_| definition.clone()
    }

    fn within_bounds(&self, size: usize) -> usize {
        let bound = |bound: u64| usize::try_from(bound).unwrap_or(usize::MAX);
        size.min(bound(self.max_size)).max(bound(self.min_size)).min(MOST_MEMBERS)
    }

    fn desired(&self) -> Option<usize> {
        self.desired_capacity.and_then(|size| usize::try_from(size).ok()).filter(|size| *size > 0)
    }

    /// The size that a create or an update gives a group with these members.
    fn size_for(&self, members: &Members) -> usize {
        self.within_bounds(self.desired().unwrap_or_else(|| members.in_service().len()))
    }

    fn resize(&self, mut members: Members, size: usize, cooldown: f64) -> Result<()> {
        members.step(size, 0, &self.define(), &mut new_name);
        members.apply()?;
        let cooldown = context::seconds(cooldown.max(self.cooldown.unwrap_or(0) as f64));
        let earlier: Option<u64> = context::data(COOL_UNTIL)?;
        context::set_data(
            COOL_UNTIL,
            earlier.max((!cooldown.is_zero()).then(|| context::after(cooldown))),
        )
    }
}

#[resource]
impl Resource for AutoScalingGroup {
    const NAME: &str = "OS::Heat::AutoScalingGroup";
    const CAPABILITIES: &[Capability] = &[Capability::STACKS];
    const OPEN_ATTRIBUTES: bool = true;
    type Attributes = GroupAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        let (min, max) = (draft.known::<i64>("min_size")?, draft.known::<i64>("max_size")?);
        if min.zip(max).is_some_and(|(min, max)| min > max) {
            return Err(Error::invalid("min_size is greater than max_size"));
        }
        let is_outside =
            |size: i64| min.is_some_and(|min| size < min) || max.is_some_and(|max| size > max);
        if draft.known("desired_capacity")?.is_some_and(is_outside) {
            return Err(Error::invalid("desired_capacity must be between min_size and max_size"));
        }
        Ok(())
    }

    fn expand(draft: &Draft) -> Result<Option<Child>> {
        let in_members =
            |pointer: &String| Some(format!("/{}", pointer.strip_prefix("/resource/")?));
        let Some(unknown) = draft.unknown().iter().map(in_members).collect::<Option<Vec<_>>>()
        else {
            return Ok(None);
        };
        let (group, mut members) = (Self::from_value(draft.get(""))?, Members::read()?);
        members.step(group.size_for(&members), usize::MAX, &group.define(), &mut new_name);
        Ok(Some(members.expanded(&|_| unknown.clone())))
    }

    fn create(&self) -> Result<Outcome> {
        self.resize(Members::default(), self.size_for(&Members::default()), 0.0)?;
        Ok(Outcome::new())
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        let (mut members, define) = (Members::read()?, self.define());
        if members.has_outdated(&define) {
            let size = members.0.len();
            let target = self.desired().map_or(size, |desired| desired.min(size));
            self.rolling_updates.run((size, target), true, &mut |size, changes| {
                members.triage(&define);
                members.step(size, changes, &define, &mut new_name);
                members.apply()
            })?;
            members = Members::read()?;
        }
        let size = self.size_for(&members);
        self.resize(members, size, 0.0)?;
        Ok(Outcome::new())
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        if !existing.external {
            let names =
                existing.template.at("resources").as_object().into_iter().flat_map(Object::keys);
            Members::of(names.cloned(), &self.define()).apply()?;
        }
        Ok(Outcome::new())
    }

    fn signal(&self, message: &Message) -> Result<Option<String>> {
        if message.sender != Sender::Peer {
            return Err(Error::invalid(
                "a group takes no signals: signal one of its scaling policies",
            ));
        }
        let (adjustment, status) = (Adjustment::from_value(&message.body)?, context::status());
        if !status.ends_with("_COMPLETE") {
            return Ok(Some(format!("not scaled: the group is {status}")));
        }
        let members = Members::read()?;
        let size = members.in_service().len();
        let wanted = self.within_bounds(adjustment.size_from(size));
        if wanted == size {
            return Ok(Some(format!("not scaled: the size stays {size}")));
        }
        if context::data::<Option<u64>>(COOL_UNTIL)?.is_some_and(|end| context::now() < end) {
            return Ok(Some("not scaled: the cooldown has not ended".to_owned()));
        }
        self.resize(members, wanted, adjustment.cooldown.unwrap_or(0.0))?;
        Ok(Some(format!("scaled from {size} to {wanted}")))
    }

    fn attribute_at(&self, name: &str, path: &[Value]) -> Result<Value> {
        let names = Members::read()?.in_service();
        let by_name =
            |values: Vec<Value>| Value::Object(names.iter().cloned().zip(values).collect());
        if let Some(address) = name.strip_prefix("resource.") {
            return group::member_attribute(address, path, &|index| {
                names.get(index.parse::<usize>().ok()?).cloned()
            });
        }
        let whole = match name {
            "current_size" => names.len().into(),
            "refs" => stacks::references(&names)?.into(),
            "refs_map" => by_name(stacks::references(&names)?),
            "outputs" | "outputs_list" if path.is_empty() => Value::Null,
            "outputs" => return stacks::attributes(&names, path).map(by_name),
            "outputs_list" => return Ok(stacks::attributes(&names, path)?.into()),
            _ => {
                let group = context::resource_name();
                return Err(Error::not_found(format!(
                    "The Referenced Attribute ({group} {name}) is incorrect."
                )));
            }
        };
        Ok(cresset_sdk::select(&whole, path))
    }

    fn delete(&self) -> Result<()> {
        stacks::delete()
    }
}
