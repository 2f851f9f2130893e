//! Mutates lines of JSON by their values, since most changes to their bytes only break the syntax.

use libfuzzer_sys::fuzzer_mutate;
use serde_json::{Value, json};

use crate::Dice;

/// For `fuzz_mutator!`.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut dice = Dice::of(seed);
    match (dice.below(4) > 0).then(|| change_a_line(&data[..size], &mut dice)).flatten() {
        Some(new) if new.len() <= max_size.min(data.len()) => {
            data[..new.len()].copy_from_slice(&new);
            new.len()
        }
        _ => fuzzer_mutate(data, size, max_size),
    }
}

fn change_a_line(input: &[u8], dice: &mut Dice) -> Option<Vec<u8>> {
    let mut lines: Vec<Vec<u8>> = input.split(|byte| *byte == b'\n').map(Vec::from).collect();
    let parse = |(index, line): (usize, &Vec<u8>)| {
        let start = line.iter().position(|byte| *byte == b'{')?;
        Some((index, start, serde_json::from_slice::<Value>(&line[start..]).ok()?))
    };
    let parsed: Vec<_> = lines.iter().enumerate().filter_map(parse).collect();
    let (index, start, mut value) = parsed.get(dice.below(parsed.len()))?.clone();
    let (other, _, mut donor) = dice.pick(&parsed).clone();
    match dice.below(10) {
        0 => drop(lines.remove(index)),
        1 => lines.swap(index, other),
        2 => drop(lines.splice(other..other, [lines[index].clone(), Vec::new()])),
        _ => {
            change(any_part(&mut value, dice), any_part(&mut donor, dice).take(), dice);
            lines[index].splice(start.., value.to_string().into_bytes());
        }
    }
    Some(lines.join(&b'\n'))
}

fn any_part<'a>(value: &'a mut Value, dice: &mut Dice) -> &'a mut Value {
    let count = value.as_object().map(|it| it.len()).or(value.as_array().map(Vec::len)).unwrap_or(0);
    if count == 0 || dice.below(6) == 0 {
        return value;
    }
    let part = match value {
        Value::Object(fields) => fields.values_mut().nth(dice.below(count)).unwrap(),
        list => &mut list[dice.below(count)],
    };
    any_part(part, dice)
}

fn change(value: &mut Value, donor: Value, dice: &mut Dice) {
    let numbers = json!([0, 1, 2, -1, 1440, u16::MAX, i32::MIN, u32::MAX, i64::MAX, u64::MAX, 1e308, -0.5]);
    let others = json!([null, true, false, "", [], {}, "-009999-01-02T02:00:00Z", "9999-12-30T22:00:00Z"]);
    match (value, dice.below(4)) {
        (value, 0) => *value = donor,
        (Value::String(text), 1 | 2) => {
            let (mut bytes, size) = ([text.as_bytes(), &[0; 48]].concat(), text.len());
            let size = fuzzer_mutate(&mut bytes, size, size + 48);
            *text = String::from_utf8_lossy(&bytes[..size]).into();
        }
        (Value::Object(fields), 1) => fields.retain(|_, _| dice.below(4) > 0),
        (Value::Object(fields), 2) => fields.extend(donor.as_object().cloned().unwrap_or_default()),
        (Value::Array(list), 1 | 2) => list.push(list.first().cloned().unwrap_or(donor)),
        (value, 1 | 2) => *value = dice.pick(numbers.as_array().unwrap()).clone(),
        (value, _) => *value = dice.pick(others.as_array().unwrap()).clone(),
    }
}
