//! `OS::Heat::RandomString`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

/// A random string, such as a password, that stays the same until a property changes.
///
/// Its reference is the string itself.
#[derive(Properties)]
struct RandomString {
    /// How many characters it has.
    #[property(default = 32, range(min = 1, max = 512))]
    length: usize,
    /// The named sets that its characters come from.
    #[property(default = [{"class": "lettersdigits", "min": 1}])]
    character_classes: Vec<NamedSet>,
    /// More sets, spelled out.
    character_sequences: Vec<SpelledSet>,
    /// Change this to get a new string. It has no part in the string itself.
    salt: Option<String>,
    /// One named set.
    #[property(hidden = "Use character_classes.")]
    sequence: Option<Class>,
}

#[derive(Properties)]
struct NamedSet {
    /// The set.
    #[property(default = "lettersdigits")]
    class: Class,
    /// How many of the characters must come from it.
    #[property(default = 1, range(min = 1, max = 512))]
    min: usize,
}

#[derive(Properties)]
struct SpelledSet {
    /// The characters of the set.
    sequence: String,
    /// How many of the characters must come from it.
    #[property(default = 1, range(min = 1, max = 512))]
    min: usize,
}

#[derive(Clone, Copy, Choice)]
#[property(rename_all = "lowercase")]
enum Class {
    LettersDigits,
    Letters,
    Lowercase,
    Uppercase,
    Digits,
    HexDigits,
    OctDigits,
}

#[derive(Attributes)]
struct RandomAttributes {
    /// The string.
    #[attribute(sensitive)]
    value: String,
}

impl Class {
    fn characters(self) -> String {
        let holds = |character: &char| match self {
            Self::LettersDigits => character.is_ascii_alphanumeric(),
            Self::Letters => character.is_ascii_alphabetic(),
            Self::Lowercase => character.is_ascii_lowercase(),
            Self::Uppercase => character.is_ascii_uppercase(),
            Self::Digits => character.is_ascii_digit(),
            Self::HexDigits => matches!(character, '0'..='9' | 'A'..='F'),
            Self::OctDigits => character.is_digit(8),
        };
        ('0'..='z').filter(holds).collect()
    }
}

/// Each character once, so that none is more likely than another.
fn distinct(text: &str) -> Vec<char> {
    let mut characters: Vec<_> = text.chars().collect();
    characters.sort_unstable();
    characters.dedup();
    characters
}

impl RandomString {
    /// The characters of each set with its minimum, if a string can be made of them.
    fn sets(&self) -> Result<Vec<(String, usize)>> {
        let named = self.character_classes.iter().map(|set| (set.class.characters(), set.min));
        let spelled = self.character_sequences.iter().map(|set| (set.sequence.clone(), set.min));
        let sets: Vec<_> = named.chain(spelled).collect();
        if sets.is_empty() || sets.iter().any(|(characters, _)| characters.is_empty()) {
            return Err(Error::invalid("there must be a set of characters, and none may be empty"));
        }
        let least = sets.iter().fold(0, |sum: usize, (_, min)| sum.saturating_add(*min));
        if least > self.length {
            return Err(Error::invalid(format!(
                r#""length" is {}, but the minimums of the sets add up to {least}"#,
                self.length
            )));
        }
        Ok(sets)
    }

    /// `below(n)` gives a random number less than `n`.
    fn generate(&self, below: &mut dyn FnMut(usize) -> usize) -> Result<String> {
        let (mut chosen, mut all) = (Vec::new(), String::new());
        let mut draw = |chosen: &mut Vec<char>, set: &str, count: usize| {
            let set = distinct(set);
            for _ in 0..count {
                // Inserting at random places shuffles the sets together.
                chosen.insert(below(chosen.len() + 1), set[below(set.len())]);
            }
        };
        for (set, min) in self.sets()? {
            draw(&mut chosen, &set, min);
            all += &set;
        }
        let rest = self.length - chosen.len();
        draw(&mut chosen, &all, rest);
        Ok(chosen.into_iter().collect())
    }
}

fn outcome(value: String) -> Result<Outcome> {
    context::conceal(&value)?;
    // An export carries it here, as Heat's does.
    context::set_data("value", &*value)?;
    Ok(Outcome::new().reference(&value).attributes(&RandomAttributes { value }))
}

#[resource]
impl Resource for RandomString {
    const NAME: &str = "OS::Heat::RandomString";
    type Attributes = RandomAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        let Some(mut string) = draft.complete::<Self>()? else { return Ok(()) };
        if let Some(class) = string.sequence.take() {
            // It joins the classes that the template gives, but ousts the default.
            if let [NamedSet { class: Class::LettersDigits, min: 1 }] = *string.character_classes {
                string.character_classes.clear();
            }
            string.character_classes.push(NamedSet { class, min: 1 });
            draft.set("character_classes", string.character_classes.to_value());
            draft.set("sequence", Value::Null);
        }
        string.sets().map(drop)
    }

    fn create(&self) -> Result<Outcome> {
        // With 64 bits a draw, the bias of the remainder is beyond measuring.
        let value = self.generate(&mut |bound| {
            let bits = u64::from_le_bytes(context::random(8).try_into().unwrap_or_default());
            (bits % bound as u64) as usize
        })?;
        context::set_physical_id(&context::physical_name())?;
        outcome(value)
    }

    // Nothing can happen to the string, so no failure is a reason to make another.
    fn observe(&self) -> Result<Observation> {
        Ok(Observation::present())
    }

    fn effects(&self, _plan: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let Some(value) = existing.data["value"].as_str() else {
            return Err(Error::invalid("only an export that holds the string can be taken over"));
        };
        context::set_physical_id(&existing.id)?;
        outcome(value.to_owned())
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_minimum_is_met_whatever_is_drawn() {
        let properties = json!({
            "length": 6,
            "character_classes": [{"class": "octdigits", "min": 2}],
            "character_sequences": [{"sequence": "éé#", "min": 3}],
        });
        let string = RandomString::from_value(&properties).unwrap();
        for seed in 0..200_usize {
            let mut state = seed;
            let mut below = |bound| {
                state = (state * 75 + 74) % 65_537;
                state % bound
            };
            let text = string.generate(&mut below).unwrap();
            let digits = text.chars().filter(|it| it.is_digit(8)).count();
            let spelled = text.chars().filter(|it| "é#".contains(*it)).count();
            assert!(digits >= 2 && spelled >= 3 && digits + spelled == 6, "{text}");
        }
    }

    #[test]
    fn an_empty_set_is_refused() {
        for sets in
            [json!({"character_classes": []}), json!({"character_sequences": [{"sequence": ""}]})]
        {
            assert!(RandomString::validate(&mut Draft::new(sets, &[])).is_err());
        }
    }
}
