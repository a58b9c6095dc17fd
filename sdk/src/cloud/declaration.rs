//! A kind as the manifest has it.

use super::{Kind, MadeBy};
use crate::writer::Writer;

impl Kind {
    /// Writes its declaration as an item of the capabilities.
    pub(crate) const fn write(&self, out: &mut Writer) {
        out.open("{");
        out.key("object").open("[");
        out.string(self.name);
        out.open("{");
        out.text("service", self.service);
        out.text("microversion", self.microversion);
        self.write_path(["{parent}", self.path, ""], out.key("path"));
        if !self.list_path.is_empty() {
            self.write_path(["{parent}", self.list_path, ""], out.key("list_path"));
        }
        match self.made_by {
            MadeBy::Post => {}
            MadeBy::Put => out.text("made_by", "put"),
            MadeBy::PutAtId => out.text("made_by", "put_at_id"),
        }
        out.text("envelope", self.envelope);
        out.text("list_key", self.list_key);
        out.text("id_field", self.id_field);
        out.key("id_fields").strings(self.id_fields);
        out.flag("id_is_url", self.id_is_url);
        out.key("natural_key").strings(self.natural_key);
        out.flag("key_repeats", self.key_repeats);
        out.flag("ignores_case", self.ignores_case);
        out.text("name_field", self.name_field);
        out.text("name_filter", self.name_filter);
        out.text("source_field", self.source_field);
        out.key("belongs_to").strings(self.belongs_to);
        out.key("marker_query").pairs(self.marker_query);
        if let Some(constraint) = self.constraint {
            out.key("constraint").open("{");
            out.text("name", constraint.name);
            out.text("noun", constraint.noun);
            out.flag("by_id", constraint.is_by_id);
            out.flag("or_empty", constraint.takes_empty);
            out.text("extension", self.extension);
            out.close("}");
        }
        out.key("sent_as").open("{");
        let mut wires = self.sent_as;
        while let [(verb, wire), rest @ ..] = wires {
            wire.write(*verb, out);
            wires = rest;
        }
        out.close("}}]}");
    }

    /// Writes a path as a string: that of the parents, with a word for each segment of their ids,
    /// and then two more pieces.
    pub(crate) const fn write_path(&self, [parent, path, more]: [&str; 3], out: &mut Writer) {
        out.open("\"");
        self.write_parents(parent, out);
        out.piece(path);
        out.piece(more);
        out.close("\"");
    }

    const fn write_parents(&self, word: &str, out: &mut Writer) {
        let Some(parent) = self.parent else { return };
        parent.write_parents(word, out);
        out.piece(parent.path);
        let mut segments = parent.id_length();
        while segments > 0 {
            out.piece("/");
            out.piece(word);
            segments -= 1;
        }
    }
}
