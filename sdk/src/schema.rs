//! Schemas as constants, which the derive macros build.

use crate::cloud::Kind;
use crate::writer::Writer;

/// What a Rust type says about a value.
pub enum Schema {
    /// With the name of its type.
    Scalar(&'static str),
    /// One of these strings.
    Choice(&'static [&'static str]),
    /// With the schema of its items.
    List(&'static Schema),
    /// With any keys.
    Map,
    /// A map with a description and fixed keys.
    Record(&'static str, &'static [Field]),
    /// A value that may be absent.
    Optional(&'static Schema),
    /// Anything.
    Any,
}

/// A field of a struct.
pub enum Field {
    /// One property or attribute.
    Named(&'static str, &'static Schema, Details),
    /// The fields of another struct.
    Flattened(&'static Schema),
}

/// What a field's doc comment and options add to its type's schema.
pub struct Details {
    /// JSON members, each after a comma.
    pub members: &'static str,
    /// Takes the place of the type's schema.
    pub value_type: Option<&'static str>,
    /// It is required, whatever its type.
    pub required: bool,
    /// `members` holds a default.
    pub has_default: bool,
    /// The JSON members of each constraint.
    pub constraints: &'static [&'static str],
    /// The kind that its value names, and whose constraint it has.
    pub refers: Option<&'static Kind>,
    /// The same for the items of a list.
    pub items: Option<&'static Details>,
}

impl Details {
    const NONE: Self = Self {
        members: "",
        value_type: None,
        required: false,
        has_default: false,
        constraints: &[],
        refers: None,
        items: None,
    };
}

impl Schema {
    const fn inner(&self) -> &Self {
        match self {
            Self::Optional(inner) => inner.inner(),
            _ => self,
        }
    }

    pub(crate) const fn description(&self) -> &'static str {
        if let Self::Record(description, _) = self { description } else { "" }
    }

    /// Starts the object for a property or an attribute.
    const fn open(&self, details: &Details, out: &mut Writer) {
        out.open("{");
        out.key("type").string(match (details.value_type, self.inner()) {
            (Some(name), _) | (None, &Self::Scalar(name)) => name,
            (None, Self::Choice(_)) => "string",
            (None, Self::List(_)) => "list",
            (None, Self::Map | Self::Record(..)) => "map",
            (None, Self::Any | Self::Optional(_)) => "any",
        });
        out.raw(details.members);
    }

    /// The object that maps each key of a record to its schema.
    pub(crate) const fn write_properties(&self, out: &mut Writer) {
        out.open("{");
        self.write_fields(out);
        out.close("}");
    }

    const fn write_fields(&self, out: &mut Writer) {
        let &Self::Record(_, mut fields) = self else { return };
        while let [field, rest @ ..] = fields {
            match field {
                Field::Flattened(schema) => schema.write_fields(out),
                Field::Named(name, schema, details) => {
                    let needed =
                        matches!(schema, Self::Scalar(_) | Self::Choice(_) | Self::Record(..));
                    let required = details.required || (needed && !details.has_default);
                    schema.write_property(details, required, out.key(name));
                }
            }
            fields = rest;
        }
    }

    const fn write_property(&self, details: &Details, required: bool, out: &mut Writer) {
        self.open(details, out);
        out.flag("required", required);
        let shape = if details.value_type.is_some() { &Self::Any } else { self.inner() };
        let is_list = matches!(shape, Self::List(_)) && details.refers.is_some();
        let refers = if is_list { None } else { details.refers };
        shape.write_constraints(details.constraints, refers, out.key("constraints"));
        match (shape, details.items) {
            (Self::Record(..), _) => shape.write_properties(out.key("properties")),
            (Self::List(Self::Any), None) => {}
            (Self::List(item), None) => {
                let details = Details { refers: details.refers, ..Details::NONE };
                item.write_property(&details, false, out.key("items"))
            }
            (Self::List(item), Some(items)) => item.write_property(items, false, out.key("items")),
            (_, Some(_)) => panic!("`items` is for a `Vec`"),
            (_, None) => {}
        }
        out.close("}");
    }

    const fn write_constraints(
        &self,
        mut constraints: &[&str],
        refers: Option<&Kind>,
        out: &mut Writer,
    ) {
        out.open("[");
        if let Some(Kind { constraint: Some(constraint), .. }) = refers {
            out.open("{");
            out.text("custom_constraint", constraint.name);
            out.close("}");
        }
        if let Self::Choice(choices) = self {
            out.open("{");
            out.key("allowed_values").strings(choices);
            out.close("}");
        }
        while let [members, rest @ ..] = constraints {
            out.open("{");
            out.raw(members);
            out.close("}");
            constraints = rest;
        }
        out.close("]");
    }
}

/// The object that maps each attribute to its schema.
pub(crate) const fn write_attributes(mut fields: &[Field], out: &mut Writer) {
    out.open("{");
    while let [Field::Named(name, schema, details), rest @ ..] = fields {
        schema.open(details, out.key(name));
        out.close("}");
        fields = rest;
    }
    out.close("}");
}
