//! The hub must end up with each event of the machine's journal, once and in order.

use std::path::Path;

use serde_json::Value;

use crate::hub::Hub;
use crate::world::World;
use crate::{PATIENCE, json_lines, now, rest};

/// The journal's older files, each of which the next one replaces.
#[derive(Default)]
pub struct Archive(Vec<String>);

impl Archive {
    pub fn update(&mut self, home: &Path) {
        let older = std::fs::read_to_string(home.join("events.1.jsonl")).unwrap_or_default();
        // A holder that had the file open can still add a line after the move.
        self.0.pop_if(|last| older.starts_with(last.as_str()));
        self.0.push(older);
    }
}

fn stored(hub: &Hub) -> Option<Vec<Value>> {
    let (mut events, mut after) = (Vec::new(), Value::from(0));
    loop {
        let more = hub.get(&format!("events?limit=5000&after={after}"))?;
        if more.is_empty() {
            return Some(events);
        }
        for mut event in more {
            let fields = event.as_object_mut()?;
            fields.remove("machine");
            after = fields.remove("number")?;
            events.push(event);
        }
    }
}

pub fn check(world: &mut World) {
    let (home, began) = (&world.disks[0].path, now());
    world.archive.update(home);
    let newest = std::fs::read_to_string(home.join("events.jsonl")).unwrap_or_default();
    let own: Vec<Value> = world.archive.0.iter().chain([&newest]).flat_map(|it| json_lines(it)).collect();
    world.findings.count("events in the machine's journal", own.len());
    let stored = loop {
        match stored(&world.hub).unwrap_or_default() {
            stored if stored.last() == own.last() || now() > began + PATIENCE => break stored,
            _ => rest(2.0),
        }
    };
    world.findings.count("events on the hub", stored.len());
    if let Some(at) = (0..own.len().max(stored.len())).find(|at| own.get(*at) != stored.get(*at)) {
        let [own, stored] = [own, stored].map(|events| events.get(at).cloned().unwrap_or_default());
        world.findings.violation(format!("event {at} is {own} on the machine, and {stored} on the hub"));
    }
}
