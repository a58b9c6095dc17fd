//! Which function each name means, in each version.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Serialize;

use crate::Version::{self, *};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Function {
    GetParam,
    GetResource,
    GetAttr,
    GetFile,
    Ref,
    Facade,
    FindInMap,
    GetAzs,
    If,
    StrReplace(Strictness),
    CfnReplace,
    Join,
    StrSplit,
    CfnSplit,
    Base64,
    Digest,
    MakeUrl,
    Repeat,
    MapMerge,
    MapReplace,
    Filter,
    ListConcat {
        unique: bool,
    },
    Contains,
    Select,
    MemberListToMap,
    Yaql,
    Equals,
    Not,
    And,
    Or,
    /// It was in an earlier version, and is now an error rather than data.
    Removed,
    /// It computes values, and stands where only a condition may.
    NotInConditions,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strictness {
    Lax,
    /// Every placeholder must occur.
    Strict,
    /// And no value may be empty.
    VeryStrict,
}

type Versions = Option<RangeInclusive<Version>>;

struct Row {
    name: &'static str,
    function: Function,
    in_values: Versions,
    in_conditions: Versions,
    description: &'static str,
}

const fn row(
    name: &'static str,
    function: Function,
    in_values: Versions,
    in_conditions: Versions,
    description: &'static str,
) -> Row {
    Row { name, function, in_values, in_conditions, description }
}

const fn since(version: Version) -> Versions {
    Some(version..=Wallaby)
}

const fn until(version: Version) -> Versions {
    Some(HeatCfn..=version)
}

const AWS: Versions = Some(AwsCfn..=AwsCfn);

use Function as F;

#[rustfmt::skip]
static TABLE: &[Row] = &[
    row("get_param", F::GetParam, since(Icehouse), since(Newton), "A parameter's value, or a part of it."),
    row("get_resource", F::GetResource, since(Icehouse), None, "A resource's reference id."),
    row("get_attr", F::GetAttr, since(Icehouse), None, "A resource's attribute, or a part of it."),
    // Heat's own API tests compare this description.
    row("get_file", F::GetFile, since(Icehouse), None, "A function for including a file inline."),
    row("list_join", F::Join, since(Icehouse), None, "Strings joined by a delimiter."),
    row("str_replace", F::StrReplace(Strictness::Lax), since(Icehouse), None, "Text with its placeholders filled in."),
    row("resource_facade", F::Facade, since(Icehouse), None, "A setting of the resource that this template implements."),
    row("digest", F::Digest, since(Kilo), None, "The hash of a string, in hexadecimal."),
    row("repeat", F::Repeat, since(Kilo), None, "One copy of a value for each combination of items."),
    row("str_split", F::StrSplit, since(Liberty), None, "A string's parts, or one of them."),
    row("map_merge", F::MapMerge, since(Mitaka), None, "Maps combined; the last value of a key wins."),
    row("map_replace", F::MapReplace, since(Newton), None, "A map with some keys and values exchanged."),
    row("yaql", F::Yaql, since(Newton), since(Pike), "The result of a yaql expression."),
    row("if", F::If, since(Newton), None, "One of two values, chosen by a condition."),
    row("filter", F::Filter, since(Ocata), None, "A list without the given items."),
    row("str_replace_strict", F::StrReplace(Strictness::Strict), since(Ocata), None, "Like str_replace, but each placeholder must occur."),
    row("str_replace_vstrict", F::StrReplace(Strictness::VeryStrict), since(Pike), None, "Like str_replace_strict, but no value may be empty."),
    row("make_url", F::MakeUrl, since(Pike), None, "A URL built from its parts."),
    row("list_concat", F::ListConcat { unique: false }, since(Pike), None, "Lists put end to end."),
    row("list_concat_unique", F::ListConcat { unique: true }, since(Pike), None, "Lists put end to end, without repeats."),
    row("contains", F::Contains, since(Pike), since(Pike), "Whether a list or string holds a value."),
    row("equals", F::Equals, None, since(Newton), "Whether two values are equal."),
    row("not", F::Not, None, since(Newton), "The opposite of a condition."),
    row("and", F::And, None, since(Newton), "Whether all conditions hold."),
    row("or", F::Or, None, since(Newton), "Whether any condition holds."),
    row("Ref", F::Ref, until(Icehouse), AWS, "A parameter's value or a resource's reference id."),
    row("Fn::GetAtt", F::GetAttr, until(AwsCfn), None, "A resource's attribute."),
    row("Fn::FindInMap", F::FindInMap, until(AwsCfn), AWS, "A value from the Mappings section."),
    row("Fn::GetAZs", F::GetAzs, until(Icehouse), None, "The cloud's availability zones."),
    row("Fn::Select", F::Select, until(Kilo), None, "One item of a list or map."),
    row("Fn::Join", F::Join, until(Icehouse), None, "Strings joined by a delimiter."),
    row("Fn::Split", F::CfnSplit, until(Icehouse), None, "A string's parts."),
    row("Fn::Replace", F::CfnReplace, until(Icehouse), None, "Text with its placeholders filled in."),
    row("Fn::Base64", F::Base64, until(Icehouse), None, "The string unchanged: the cloud encodes it where needed."),
    row("Fn::MemberListToMap", F::MemberListToMap, until(Icehouse), None, "A map from a list of .member.N.KEY=VALUE strings."),
    row("Fn::ResourceFacade", F::Facade, until(Icehouse), None, "A setting of the resource that this template implements."),
    row("Fn::If", F::If, AWS, None, "One of two values, chosen by a condition."),
    row("Fn::Equals", F::Equals, None, AWS, "Whether two values are equal."),
    row("Fn::Not", F::Not, None, AWS, "The opposite of a condition."),
    row("Fn::And", F::And, None, AWS, "Whether all conditions hold."),
    row("Fn::Or", F::Or, None, AWS, "Whether any condition holds."),
];

fn has(versions: &Versions, version: Version) -> bool {
    versions.as_ref().is_some_and(|range| range.contains(&version))
}

/// The names of all functions of all versions.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    TABLE.iter().map(|row| row.name)
}

impl Function {
    /// What a map with this one key means. `None` if it is plain data.
    pub(crate) fn find(name: &str, version: Version, in_condition: bool) -> Option<Self> {
        let row = TABLE.iter().find(|row| row.name == name)?;
        if in_condition && has(&row.in_conditions, version) {
            Some(row.function)
        } else if has(&row.in_values, version) {
            Some(if in_condition { Self::NotInConditions } else { row.function })
        } else {
            (version.is_hot() && has(&row.in_values, Icehouse)).then_some(Self::Removed)
        }
    }
}

/// A function as Heat's API lists it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct FunctionInfo {
    /// Its name.
    #[serde(rename = "functions")]
    pub name: &'static str,
    /// What it gives.
    pub description: &'static str,
}

impl Version {
    /// Its functions, with or without those that only conditions may use.
    pub fn functions(self, with_conditions: bool) -> Vec<FunctionInfo> {
        TABLE
            .iter()
            .filter(|row| {
                has(&row.in_values, self) || (with_conditions && has(&row.in_conditions, self))
            })
            .map(|row| FunctionInfo { name: row.name, description: row.description })
            .collect()
    }
}
